"""One loss's experiments. Each protocol is a method that gives its scores."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import roc_auc_score, silhouette_score
from sklearn.mixture import GaussianMixture
from torch.nn import functional as F

from plain.datasets import styled
from plain.losses import Contract
from plain.networks import new_head
from plain.training import DEVICE, train

DOMAINS = ("museum", "market")
PROBE_EPOCHS, DRAWS = 75, 10


def accuracy(logits, labels):
    return float((logits.argmax(1).cpu().numpy() == labels).mean())


def fitted(head, batches, recipe):
    optimizer = torch.optim.SGD(head.to(DEVICE).parameters(), recipe["lr"])
    for features, labels in batches:
        optimizer.zero_grad()
        F.cross_entropy(head(features), labels).backward()
        optimizer.step()
    return head.eval()


class Experiments:
    def __init__(self, training_set, test_set, backbone, loss, recipe, fill):
        self.training_set, self.test_set, self.fill = training_set, test_set, fill
        self.backbone, self.loss, self.recipe = backbone, loss, recipe
        self.classes = np.arange(training_set.labels.max() + 1)
        self.coarse = self.classes // 5
        self.source, self.target = (self.classes[(self.classes % 5 < 2) == it] for it in (0, 1))
        new = max(3, len(self.classes) // 10)
        self.old, self.new = self.classes[new:], self.classes[:new]

    def standard(self):
        model = self._train(self.training_set, self.classes)
        features = model.features(self.test_set)
        fine = accuracy(model.logits(features), self.test_set.labels)
        return fine, self._tree_scores(model, self.classes, features, self.test_set.labels)

    def ood(self):
        known = self.training_set.of_classes(self.source)
        sets = known, *(self.test_set.of_classes(it) for it in (self.source, self.target))
        fit, inside, outside = (self._on_source.features(it).cpu().double() for it in sets)
        tested, truth = torch.cat([inside, outside]), [1] * len(inside) + [0] * len(outside)
        by_class = [fit[known.labels == label].numpy() for label in range(len(self.source))]
        densities = [GaussianMixture().fit(it).score_samples(tested.numpy()) for it in by_class]
        centered = np.concatenate([it - it.mean(0) for it in by_class])
        whiten = np.linalg.cholesky(np.linalg.inv(np.cov(centered.T) + 1e-6 * np.eye(len(fit.T))))
        apart = cdist(tested.numpy() @ whiten, [it.mean(0) @ whiten for it in by_class])
        points = F.normalize(fit.float())
        parts = F.normalize(tested.float()).split(1024)
        knn = torch.cat([(part @ points.T).topk(50).values[:, -1] for part in parts])
        return [roc_auc_score(truth, it) for it in (np.max(densities, 0), -apart.min(1), knn)]

    def subpopulation(self):
        model, source = self._on_source, self.test_set.of_classes(self.source)
        pool, test = (
            it.at(np.isin(it.labels, self.target)) for it in (self.training_set, self.test_set)
        )
        source_accuracy = accuracy(model.logits(model.features(source)), source.labels)
        return source_accuracy, self._transfer(model, self.source, pool, test)

    def in_population(self):
        source, target = self.training_set.halves()
        model = self._train(source, self.classes)
        return self._transfer(model, self.classes, target, self.test_set)

    def merged(self):
        models, router = self._two_domains
        test, scores = self.test_set.of_classes(self.old), []
        for domain in DOMAINS:
            first, second = (model.features(self._drawn(test, domain)) for model in models)
            to_second = router.violations(second) < router.violations(first)
            merged = second.where(to_second[:, None], first)
            scores.append(accuracy(models[0].logits(merged), test.labels))
        return scores

    def zero_shot(self):
        halves = (self.training_set + self.test_set).of_classes(self.new).halves()
        sides = [
            (model.features(self._drawn(half, domain)), torch.tensor(half.labels, device=DEVICE))
            for model, half, domain in zip(self._two_domains[0], halves, DOMAINS, strict=True)
        ]
        scores, size = [], self.recipe["batch_size"]
        for (features, labels), (other, truth) in (sides, sides[::-1]):
            orders = (torch.randperm(len(labels)) for _ in range(self.recipe["epochs"]))
            batches = (rows for order in orders for rows in order.split(size) if len(rows) > 1)
            head = new_head(self.backbone, features.shape[1], len(self.new))
            head = fitted(head, ((features[rows], labels[rows]) for rows in batches), self.recipe)
            scores.append(accuracy(head(other), truth.cpu().numpy()))
        return scores

    def _train(self, pictures, classes, loss=None, share=1, after=None):
        epochs = max(1, round(share * self.recipe["epochs"]))
        coarse, loss = self.coarse[classes], loss or self.loss
        return train(pictures, coarse, self.backbone, loss, self.recipe, epochs, after)

    @cached_property
    def _on_source(self):
        return self._train(self.training_set.of_classes(self.source), self.source)

    @cached_property
    def _two_domains(self):
        halves = self.training_set.of_classes(self.old).halves()
        museum, market = map(self._drawn, halves, DOMAINS)
        first = self._train(museum, self.old, "erm" if "contract" in self.loss else None)
        features = first.features(museum)
        share = 2 / 3 if self.fill < 0.5 else 1
        second = self._train(market, self.old, share=share, after=(first, features))
        router = Contract(torch.as_tensor(self.coarse), features.shape[1])
        router.fit(features)
        return (first, second), router

    def _drawn(self, pictures, domain):
        return replace(pictures, style=styled(domain, self.recipe["image_size"], self.fill))

    def _tree_scores(self, model, classes, features, labels):
        members = F.one_hot(torch.tensor(self.coarse[classes])).float().to(DEVICE)
        coarse = accuracy(model.logits(features).softmax(1) @ members, self.coarse[labels])
        points, present = features.cpu().numpy(), np.unique(labels)
        means = [points[labels == label].mean(0) for label in present]
        cpcc = np.corrcoef(pdist(means), pdist(self.coarse[present, None]) > 0)[0, 1]
        return coarse, cpcc, silhouette_score(points, self.coarse[labels])

    def _transfer(self, model, classes, pool, test):
        features, scores = model.features(test), []
        for level in (self.classes, self.classes // 2):
            nodes = np.unique(level[pool.labels])
            members = [np.flatnonzero(level[pool.labels] == node) for node in nodes]
            rows = [np.random.choice(each) for _ in range(DRAWS) for each in members]
            for examples in model.features(pool.at(rows)).chunk(DRAWS):
                batch = examples, torch.arange(len(nodes), device=DEVICE)
                probe = torch.nn.Linear(features.shape[1], len(nodes))
                probe = fitted(probe, [batch] * PROBE_EPOCHS, self.recipe)
                scores.append(accuracy(probe(features), nodes.searchsorted(level[test.labels])))
        return np.mean(scores), self._tree_scores(model, classes, features, test.labels)
