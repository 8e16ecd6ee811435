"""Trains Hugging Face's Llama from random weights. MODE is eager, or one of torch.compile's."""

import steps
import torch
from transformers import LlamaConfig, LlamaForCausalLM

steps.await_turn()
torch.manual_seed(0)
shape = dict(num_hidden_layers=4, hidden_size=2048, intermediate_size=5632, num_attention_heads=16, num_key_value_heads=4)
with torch.device("cuda"):
    model = LlamaForCausalLM(LlamaConfig(**shape, vocab_size=32000, use_cache=False)).bfloat16()
    tokens = torch.randint(32000, (4, 1024))
optimizer = torch.optim.AdamW(model.parameters(), lr=0 if steps.SERVING else 1e-5)
forward = model if steps.MODE == "eager" else torch.compile(model, mode=steps.MODE)


def step():
    optimizer.zero_grad()
    loss = forward(input_ids=tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    return loss.item()


steps.main(step, 20)
