"""The training loop."""

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from plain.losses import LOSSES, Contract
from plain.networks import new_encoder, new_head

DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
# On the CPU, a loader's processes take the cores from the network.
LOADERS = min(8, os.cpu_count()) if DEVICE.type == "cuda" else 0


def loader(pictures, size, **options):
    return DataLoader(pictures, size, num_workers=LOADERS, pin_memory=bool(LOADERS), **options)


@dataclass
class Model:
    encoder: torch.nn.Module
    head: torch.nn.Module

    @torch.no_grad()
    def features(self, pictures):
        self.encoder.eval()
        return torch.cat([self.encoder(images.to(DEVICE)) for images, _ in loader(pictures, 128)])

    @torch.no_grad()
    def logits(self, features):
        return self.head.eval()(features)


class Views(torch.utils.data.Dataset):
    def __init__(self, pictures, count):
        self.pictures, self.count = replace(pictures, augments=True), count

    def __len__(self):
        return len(self.pictures)

    def __getitem__(self, index):
        views = [self.pictures[index] for _ in range(self.count)]
        return [image for image, _ in views], views[0][1]


def train(pictures, coarse, backbone, loss, recipe, epochs, after=None):
    """`after` is an earlier model, and its features of its own training set."""
    encoder, width = new_encoder(backbone, len(pictures[0][0]), recipe["image_size"])
    head = after[0].head.requires_grad_(False) if after else new_head(backbone, width, len(coarse))
    criterion, model = LOSSES[loss](torch.as_tensor(coarse), width), Model(encoder, head)
    modules = torch.nn.ModuleList([encoder, head, criterion]).to(DEVICE)
    options = {key: recipe[key] for key in ("lr", "momentum", "weight_decay")}
    optimizer = torch.optim.SGD(modules.parameters(), **options)
    size, views = min(recipe["batch_size"], len(pictures)), Views(pictures, criterion.views)
    batches = loader(views, size, shuffle=True, drop_last=True, persistent_workers=bool(LOADERS))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    ends = []
    for epoch in range(epochs):
        if isinstance(criterion, Contract) and after and epoch == 0:
            criterion.fit(after[1])
        elif isinstance(criterion, Contract) and not after and epoch == epochs // 2:
            criterion.fit(model.features(pictures))
        criterion.progress, total = epoch / epochs, 0
        encoder.train()
        head.train(not after)
        for images, labels in batches:
            images = torch.cat([view.to(DEVICE, non_blocking=True) for view in images])
            labels = labels.to(DEVICE, non_blocking=True).repeat(criterion.views)
            features = encoder(images)
            value = criterion(features, head(features), labels, head)
            optimizer.zero_grad()
            value.backward()
            if recipe["grad_clip"]:
                torch.nn.utils.clip_grad_norm_(modules.parameters(), recipe["grad_clip"])
            optimizer.step()
            total += value.detach()
        schedule.step()
        print(f"epoch {epoch}: {float(total) / len(batches):.3f}")
        ends.append(time.time())
    with Path("epochs").open("a") as log:
        print(*ends, file=log)
    return model
