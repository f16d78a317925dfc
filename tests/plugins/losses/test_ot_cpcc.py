from itertools import combinations

import torch
from hypothesis import given

from generated import cases, path_length, pearson_term


def transport(some, others):
    n, m, total = len(some), len(others), 0
    for i in range(n):
        for j in range(m):
            if (overlap := min((i + 1) / n, (j + 1) / m) - max(i / n, j / m)) > 0:
                total += overlap * (some[i] - others[j]).norm()
    return total


@given(cases())
def test_agrees_with_a_loop_over_pairs_of_samples(case):
    loss, labels, paths = case.loss("ot_cpcc"), torch.tensor(case.labels), case.tree.paths
    pairs = list(combinations(set(case.labels), 2))
    distances = [transport(*(case.features[labels == label] for label in pair)) for pair in pairs]
    in_tree = [path_length(paths[i], paths[j]) for i, j in pairs]
    term = pearson_term(distances, in_tree) if any(distances) else 1
    case.assert_agree(loss(case.batch()), case.cross_entropy() + term)
