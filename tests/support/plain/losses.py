"""Each loss with cross-entropy, from features, logits and labels. `coarse` is by class."""

import math

import torch
from torch import nn
from torch.nn import functional as F


class Erm(nn.Module):
    views = 1

    def __init__(self, coarse, width):
        super().__init__()
        self.register_buffer("coarse", coarse)
        self.register_buffer("members", F.one_hot(coarse).float())
        heights = 2 - (coarse[:, None] == coarse).float() - torch.eye(len(coarse))
        self.register_buffer("heights", heights)

    def forward(self, features, logits, labels, head):
        return F.cross_entropy(logits, labels)

    def coarse_entropy(self, logits, labels):
        return F.nll_loss((logits.softmax(1) @ self.members).log(), self.coarse[labels])


class SumLoss(Erm):
    def forward(self, features, logits, labels, head):
        return F.cross_entropy(logits, labels) + self.coarse_entropy(logits, labels)


class Hxe(Erm):
    def forward(self, features, logits, labels, head):
        coarse = self.coarse_entropy(logits, labels)
        return math.exp(-0.4) * coarse + math.exp(-0.8) * (F.cross_entropy(logits, labels) - coarse)


class Soft(Erm):
    def forward(self, features, logits, labels, head):
        target = (-5 * self.heights[labels]).softmax(1)
        return F.kl_div(logits.log_softmax(1), target, reduction="batchmean")


class Mtl(Erm):
    def __init__(self, coarse, width):
        super().__init__(coarse, width)
        self.coarse_head = nn.Linear(width, self.members.shape[1])

    def forward(self, features, logits, labels, head):
        coarse = F.cross_entropy(self.coarse_head(features), self.coarse[labels])
        return F.cross_entropy(logits, labels) + coarse


class Curriculum(Mtl):
    progress = 0

    def forward(self, features, logits, labels, head):
        if self.progress < 0.2:
            return F.cross_entropy(self.coarse_head(features), self.coarse[labels])
        return F.cross_entropy(logits, labels)


class Quadruplet(Erm):
    def forward(self, features, logits, labels, head):
        points, coarse = F.normalize(features), self.coarse[labels]
        distances = 2 - 2 * points @ points.T
        same, related = labels[:, None] == labels, coarse[:, None] == coarse
        others = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        positive = distances.gather(1, others.byte().argmax(1, keepdim=True))[:, 0]
        sibling = distances.masked_fill(same | ~related, torch.inf).min(1).values
        negative = distances.masked_fill(related, torch.inf).min(1).values
        inner, outer = positive - sibling + 0.1, sibling - negative + 0.15
        used = others.any(1) & (inner > 0) & (outer > 0)
        margin = (inner[used] + outer[used]).mean() / 2 if used.any() else 0
        return 0.8 * F.cross_entropy(logits, labels) + 0.2 * margin


def _pairs(square):
    return square[tuple(torch.triu_indices(*square.shape, 1, device=square.device))]


def _discord(distances, in_tree):
    return 1 - torch.stack([distances, _pairs(in_tree)]).corrcoef()[0, 1]


def _averaging(labels):
    classes, members = labels.unique(return_inverse=True)
    return classes, F.normalize(F.one_hot(members).T.float(), p=1)


class Cpcc(Erm):
    def forward(self, features, logits, labels, head):
        classes, averaging = _averaging(labels)
        distances = self.distances(averaging @ features)
        in_tree = self.heights[classes][:, classes]
        return F.cross_entropy(logits, labels) + _discord(distances, in_tree)

    def distances(self, means):
        return _pairs(torch.cdist(means, means))


class CpccL1(Cpcc):
    def distances(self, means):
        return F.pdist(means, 1)


class CpccPoincare(Cpcc):
    def distances(self, means):
        radius = 1 - 1e-5
        chords = super().distances(radius * F.normalize(means))
        return 2 * torch.asinh(chords / (1 - radius**2))


class OtCpcc(Erm):
    def forward(self, features, logits, labels, head):
        classes, members, counts = labels.unique(return_inverse=True, return_counts=True)
        members_of = F.one_hot(members).float()
        ends = (members_of.cumsum(0) * members_of).sum(1) / counts[members]
        starts = ends - 1 / counts[members]
        plan = (ends[:, None].minimum(ends) - starts[:, None].maximum(starts)).clamp_min(0)
        apart = members_of.T @ (plan * torch.cdist(features, features)) @ members_of
        in_tree = self.heights[classes][:, classes]
        return F.cross_entropy(logits, labels) + _discord(_pairs(apart), in_tree)


class HypStructure(Erm):
    def forward(self, features, logits, labels, head):
        points = features.norm(dim=1, keepdim=True).tanh().clamp(max=0.996) * F.normalize(features)
        squares = points.square().sum(1, keepdim=True)
        klein, gamma = 2 * points / (1 + squares), (1 + squares) / (1 - squares)
        levels = [torch.zeros_like(labels), self.coarse[labels], labels]
        nodes = [_averaging(level)[1] for level in levels]
        weights = torch.cat(nodes)
        means = weights @ (gamma * klein) / (weights @ gamma)
        root = (1 - means.square().sum(1, keepdim=True)).clamp_min(1e-6).sqrt()
        prototypes = means / (1 + root)
        room = (1 - prototypes.square().sum(1)).sqrt()
        distances = 2 * torch.asinh(torch.cdist(prototypes, prototypes) / room[:, None] / room)

        depths = torch.cat([torch.full_like(it[:, 0], depth) for depth, it in enumerate(nodes)])
        below = labels[weights.argmax(1)]
        shared = (2 - self.heights[below][:, below]).minimum(depths[:, None].minimum(depths))
        discord = _discord(_pairs(distances), depths[:, None] + depths - 2 * shared)
        return F.cross_entropy(logits, labels) + discord + 0.01 * prototypes[0].norm()


def _jensen_shannon(one, other):
    one, other = one + 1e-12, other + 1e-12
    mixture = ((one + other) / 2).log()
    return (one * (one.log() - mixture) + other * (other.log() - mixture)).sum(-1) / 2


class Haf(Erm):
    def __init__(self, coarse, width):
        super().__init__(coarse, width)
        self.coarse_head = nn.Linear(width, self.members.shape[1], bias=False)

    def forward(self, features, logits, labels, head):
        parents, children = F.normalize(self.coarse_head.weight), F.normalize(head.weight)
        own, coarse = (features @ parents.T).softmax(1), self.coarse[labels]
        disagreement = _jensen_shannon(own, logits.softmax(1) @ self.members).mean()
        alignment = F.cosine_similarity(parents, self.members.T @ children).mean()
        first, second = (coarse[:, None] != coarse).triu().nonzero(as_tuple=True)
        margin = (3 - _jensen_shannon(own[first], own[second])).relu().mean()
        return F.cross_entropy(logits, labels) + disagreement - alignment + margin


class SupCon(Erm):
    views = 2

    def __init__(self, coarse, width):
        super().__init__(coarse, width)
        self.projection = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 128))

    def forward(self, features, logits, labels, head):
        points = F.normalize(self.projection(features))
        itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        logs = (points @ points.T / 0.1).masked_fill(itself, -1e9).log_softmax(1)
        positives = (labels[:, None] == labels) & ~itself
        contrast = -((logs * positives).sum(1) / positives.sum(1)).mean()
        return 0.1 / 0.07 * contrast + F.cross_entropy(head(features.detach()), labels)


class Contract(Erm):
    mean = None

    def fit(self, features):
        covariance = features.double().T.cov(correction=0)
        ridge = 1e-6 * covariance.diagonal().mean() + 1e-12
        precision = (covariance + ridge * torch.eye(len(covariance)).to(covariance)).inverse()
        self.mean, self.residuals = features.mean(0), (precision / precision.diagonal()).float()

    def violations(self, features):
        return ((features - self.mean) @ self.residuals).square().mean(1)

    def forward(self, features, logits, labels, head):
        violation = 0 if self.mean is None else self.violations(features).mean()
        return F.cross_entropy(logits, labels) + violation


class ContractAlone(Contract):
    def forward(self, features, logits, labels, head):
        if self.mean is None:
            return F.cross_entropy(logits, labels)
        return self.violations(features).mean()


LOSSES = {
    **{cls.__name__.lower(): cls for cls in (Erm, SumLoss, Hxe, Soft, Mtl, Curriculum, Quadruplet)},
    **{cls.__name__.lower(): cls for cls in (Cpcc, HypStructure, Haf, SupCon, Contract)},
    "ot_cpcc": OtCpcc,
    "cpcc(metric=l1)": CpccL1,
    "cpcc(metric=poincare)": CpccPoincare,
    "contract(alone=true)": ContractAlone,
}
