import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.transforms.v2 import functional as torchvision

from benchmark_plugins.datasets._augment import flip, jitter, light, shift_flip_rotate
from benchmark_plugins.datasets.breeds import Breeds
from benchmark_plugins.datasets.cifar100 import Cifar100
from benchmark_plugins.datasets.folder import ImageFolder


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


IMAGES = torch.rand(4, 3, 32, 32, generator=seeded())
SHIFTS = st.integers(-4, 4)


def for_each_image(*parameters):
    return st.lists(st.tuples(*parameters), min_size=len(IMAGES), max_size=len(IMAGES))


@given(for_each_image(SHIFTS, SHIFTS, st.booleans(), st.floats(-15, 15, width=32)))
def test_pad_crop_flip_and_rotate_are_torchvisions(parameters):
    ours = shift_flip_rotate(IMAGES, *map(torch.tensor, zip(*parameters, strict=True)))
    for image, result, (down, right, flipped, angle) in zip(IMAGES, ours, parameters, strict=True):
        theirs = torchvision.crop(torchvision.pad(image, [4]), 4 + down, 4 + right, 32, 32)
        theirs = torchvision.horizontal_flip(theirs) if flipped else theirs
        assert torch.equal(result, torchvision.rotate(theirs, angle))


@given(for_each_image(st.permutations(range(3)), st.tuples(*[st.floats(0.5, 1.5)] * 3)))
def test_colour_jitter_is_torchvisions(parameters):
    steps = [
        torchvision.adjust_brightness,
        torchvision.adjust_contrast,
        torchvision.adjust_saturation,
    ]
    ours = jitter(IMAGES, *(torch.tensor(each).T for each in zip(*parameters, strict=True)))
    for theirs, result, (order, factors) in zip(IMAGES, ours, parameters, strict=True):
        for kind, factor in zip(order, factors, strict=True):
            theirs = steps[kind](theirs, factor)
        torch.testing.assert_close(result, theirs)


def test_a_flip_is_torchvisions():
    ours = flip(IMAGES, torch.tensor([True, False, False, True]))
    assert torch.equal(ours[[0, 3]], torchvision.horizontal_flip(IMAGES[[0, 3]]))
    assert torch.equal(ours[1:3], IMAGES[1:3])


def test_lighting_moves_along_three_orthogonal_colours_by_their_variances():
    shifts = (light(IMAGES[:3], torch.eye(3)) - IMAGES[:3])[..., 0, 0]
    variances = torch.tensor([0.2175, 0.0188, 0.0045])
    axes = shifts / variances[:, None]
    torch.testing.assert_close(axes @ axes.T, torch.eye(3), atol=1e-3, rtol=0)
    assert axes[0].std() < 0.01  # The first is brightness.


@pytest.mark.parametrize(
    ("dataset", "kinds"), [(Cifar100(), 16), (Breeds("living17"), 16), (ImageFolder(), 2)]
)
def test_every_image_draws_its_own_from_the_generator_alone(dataset, kinds):
    copies = IMAGES[:1].repeat(16, 1, 1, 1)
    augmented = dataset.augment(copies, seeded())
    assert len(augmented.unique(dim=0)) == kinds
    assert torch.equal(augmented, dataset.augment(copies, seeded()))
    assert not torch.equal(augmented, dataset.augment(copies, seeded(1)))
    assert torch.equal(copies[5], IMAGES[0])


def test_cifar_draws_each_shift_and_flip_equally_often(monkeypatch):
    monkeypatch.setattr("benchmark_plugins.datasets._cifar.MOST_DEGREES", 0)
    dots = torch.zeros(9000, 1, 32, 32)
    dots[..., 16, 6] = 1
    _, _, rows, columns = Cifar100().augment(dots, seeded()).nonzero().T
    assert rows.unique().tolist() == [*range(12, 21)]
    assert columns.unique().tolist() == [*range(2, 11), *range(21, 30)]
    assert rows.bincount()[12:].tolist() == pytest.approx([1000] * 9, abs=100)
    assert (columns > 16).float().mean() == pytest.approx(0.5, abs=0.02)
