"""A few steps of training a small transformer and a small convolutional network."""

import torch

torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, dropout=0.1, batch_first=True)
text = torch.nn.TransformerEncoder(layer, 4).cuda()
vision = torch.nn.Sequential(
    torch.nn.Conv2d(3, 64, 3), torch.nn.BatchNorm2d(64), torch.nn.ReLU(), torch.nn.Conv2d(64, 64, 3)
).cuda()
optimizer = torch.optim.AdamW([*text.parameters(), *vision.parameters()], lr=1e-4)
batches = torch.utils.data.DataLoader(torch.randn(640, 3, 64, 64), batch_size=16, num_workers=2)

for images in batches:
    with torch.autocast("cuda", dtype=torch.bfloat16):
        loss = text(torch.randn(32, 512, 512, device="cuda")).square().mean()
        loss = loss + vision(images.cuda()).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
assert torch.isfinite(loss)
print("done")
