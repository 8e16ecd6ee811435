"""A server's decode loop: Hugging Face's Llama, captured once as a CUDA graph and then only replayed.

Its norms are compiled, so the graph has Triton's kernels beside PyTorch's and cuBLAS's.
"""

import steps
import torch
from transformers import LlamaConfig, LlamaForCausalLM, StaticCache

NEW_TOKENS = 16

steps.await_turn()
torch.manual_seed(0)
torch.set_grad_enabled(False)
config = LlamaConfig(num_hidden_layers=4, hidden_size=2048, intermediate_size=5632, num_attention_heads=16, num_key_value_heads=4, vocab_size=32000)
with torch.device("cuda"):
    model = LlamaForCausalLM(config).bfloat16().eval()
    first = torch.randint(32000, (64, 1))
for layer in model.model.layers:
    layer.input_layernorm.compile()
cache = StaticCache(config=config, max_cache_len=256)
token = first.clone()


def decode():
    token.copy_(model(input_ids=token, past_key_values=cache, use_cache=True).logits.argmax(-1))


with torch.cuda.stream(torch.cuda.Stream()):
    for _ in range(3):
        decode()
torch.cuda.synchronize()
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    decode()


def step():
    cache.reset()
    token.copy_(first)
    for _ in range(NEW_TOKENS):
        graph.replay()
    return token.sum().item()


steps.main(step, 20)
