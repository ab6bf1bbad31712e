"""A `Normalize` at the end of a data set's transforms. tests/pytorch/run adds torchvision and timm."""

import copy
import gc

import harrow
import numpy as np
import pytest
from harrow._data import loader_of
from harrow._loaders import read_loader
from PIL import Image
from torch.utils.data import ConcatDataset, DataLoader, Dataset, Subset, SubsetRandomSampler, random_split

import torch
from torch import nn

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BUDGET = {"epsilon": "4/255", "spec_evaluations": 300, "seed": 1}
PIXELS = torch.randint(-60, 316, (12, 3, 8, 8), generator=torch.Generator().manual_seed(0)).clip(0, 255) / 255


class Normalize(nn.Module):
    def __init__(self, mean=MEAN, std=STD, inplace=False):
        super().__init__()
        self.mean, self.std, self.inplace = mean, std, inplace

    def forward(self, x):
        mean, std = (torch.as_tensor(numbers).view(-1, 1, 1) for numbers in (self.mean, self.std))
        return (x if self.inplace else x.clone()).sub_(mean).div_(std)


class Compose:
    def __init__(self, *transforms):
        self.transforms = list(transforms)

    def __call__(self, x):
        for transform in self.transforms:
            x = transform(x)
        return x


def classifier(seed=0):
    """Its scores are centred, so that it gives every class to some of PIXELS."""
    torch.manual_seed(seed)
    module = nn.Sequential(nn.Flatten(), nn.Linear(192, 3)).requires_grad_(False)
    module[1].bias -= module(Normalize()(PIXELS)).mean(0)
    return module


LABELS = classifier()(Normalize()(PIXELS)).argmax(1)


class Pictures(Dataset):
    """Model-labelled."""

    def __init__(self, transform=None):
        self.images, self.transform = PIXELS.clone(), transform or Normalize()

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        return self.transform(self.images[index]), LABELS[index]


class Wrapper(Dataset):
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def __len__(self):
        return len(self.inner)

    def __getitem__(self, index):
        return self.inner[index]


def saved(module, file="net.onnx"):
    torch.onnx.export(module.eval(), (PIXELS[:1],), file, verbose=False, external_data=False)
    return file


def assert_four_levels(run, module, pixels=PIXELS, *, normalized=False, name="X"):
    assert run.clean_accuracy == 1
    assert run.counterexamples
    for row, found in run.counterexamples.items():
        x = torch.tensor(found[name])
        if normalized:
            x = x.view(1, 3, 8, 8) * torch.tensor(STD).view(3, 1, 1) + torch.tensor(MEAN).view(3, 1, 1)
        assert (x - pixels[row - 1]).abs().max() * 255 == pytest.approx(4, abs=1e-3)
        assert (x - 0.5).abs().max() <= 0.5 + (1e-6 if normalized else 0)
        assert module(Normalize()(x)).argmax() != run.results.loc[row, "label"]


def assert_lifted(data, pixels=PIXELS):
    samples, _, normalization = read_loader(loader_of(data))
    np.testing.assert_array_equal(samples, pixels)
    assert str(normalization) == "Normalize (mean 0.485,0.456,0.406, std 0.229,0.224,0.225)"


def test_a_module_gets_the_normalization_and_its_run_goes_on_in_the_same_units(capsys):
    module, data = classifier(), Pictures(Compose(Normalize(inplace=True)))
    run = harrow.run(module, data, **BUDGET)
    assert_four_levels(run, module)
    assert (
        capsys.readouterr().err.count("note: the data's Normalize (mean 0.485,0.456,0.406, std 0.229,") == 1
    )
    assert torch.equal(data.images, PIXELS)
    assert [(one.mean, one.std, one.inplace) for one in data.transform.transforms] == [(MEAN, STD, True)]

    files = sorted(run.folder.glob("inputs/*"))
    assert harrow.run(module, data, out=run, resume=True, quiet=True).summary["attempts"] == 2
    assert sorted(run.folder.glob("inputs/*")) == files
    assert capsys.readouterr().err == ""
    assert_four_levels(harrow.run(module, data, job=run.folder / "job.ini"), module)

    file = saved(module)
    later = harrow.run(file, data, start_from=run, **BUDGET)
    assert_four_levels(later, module, normalized=True)
    assert set(harrow.compare(run, later)["change"]) == {"still_broken", "still_unbroken"}

    for model, more in [(file, {"job": run.folder / "job.ini"}), (files[-1], {"data": data, **BUDGET})]:
        with pytest.raises(harrow.InputError, match="Normalize in it"):
            harrow.run(model, **more)
    with pytest.raises(harrow.InputError, match="--mean"):
        harrow.run(data=data, out=run, resume=True)


@pytest.mark.parametrize("as_file", [False, True])
def test_all_models_of_a_run_get_the_same_input(as_file):
    module, twin = classifier(), classifier()
    twin[1].weight *= 2
    twin[1].bias *= 2
    other = saved(twin) if as_file else twin
    run = harrow.run(module, Pictures(), ensemble=[other], defended=module, **BUDGET)
    assert_four_levels(run, module, normalized=as_file)
    assert all(found["defended"] for found in run.counterexamples.values())
    assert harrow.run(module, Pictures(), agrees_with=other, **BUDGET).robust_accuracy == 1


@pytest.mark.parametrize("flat", [False, True])
def test_an_example_is_as_the_module_takes_it(flat):
    module, example = classifier(), Normalize()(PIXELS)
    run = harrow.run(
        module, Pictures(), example=example.flatten(1) if flat else example, range=(0, 1), **BUDGET
    )
    assert_four_levels(run, module, normalized=flat)


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = classifier()

    def forward(self, image, mask):
        return self.inner(image * mask)


class Named(Pictures):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return {"mask": torch.ones(1, 8, 8, dtype=torch.int64), "image": image, "label": label}


def test_of_several_inputs_only_the_image_is_normalized():
    assert_four_levels(harrow.run(Masked(), Named(), **BUDGET), classifier(), name="X1")


@pytest.mark.parametrize(
    "flags",
    [{"mean": MEAN}, {"std": STD}, {"range": (-2.1, 2.6)}, {"range": "0,255"}, {"channels": "bgr"}],
    ids=str,
)
def test_a_flag_that_could_mean_either_units_is_refused(desk, flags):
    with pytest.raises(harrow.InputError, match=f"^{next(iter(flags))}=: .*Normalize"):
        harrow.run(classifier(), Pictures(), **flags, **BUDGET)
    assert not list(desk.glob("runs/*"))


@pytest.mark.parametrize("seed", range(12))
def test_it_is_found_however_transforms_and_data_sets_are_nested(seed):
    random = np.random.default_rng(seed)
    transform = Normalize(
        *(MEAN, STD) if seed % 2 else (torch.tensor(MEAN), torch.tensor(STD)), seed % 3 == 0
    )
    for _ in range(random.integers(3)):
        transform = nn.Sequential(nn.Identity(), transform)
    for _ in range(random.integers(3)):
        transform = Compose(lambda x: x, transform)
    data = pictures = Pictures(transform)
    pixels = PIXELS
    for kind in random.integers(4, size=random.integers(4)):
        if kind == 0:
            data, pixels = ConcatDataset([data, Pictures()]), torch.cat([pixels, PIXELS])
        elif kind == 1:
            data = random_split(data, [0.8, 0.2], torch.Generator().manual_seed(seed))[0]
            pixels = pixels[data.indices]
        else:
            data = Wrapper(data) if kind == 2 else Subset(data, range(len(data)))
    assert_lifted(data if seed < 6 else DataLoader(data, batch_size=5, shuffle=True), pixels)
    assert torch.equal(pictures.images, PIXELS)
    assert torch.equal(pictures[0][0], Normalize()(PIXELS[0]))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of fork beside threads
def test_workers_that_persist_go_on_with_the_users_own_samples():
    loader = DataLoader(Pictures(), batch_size=12, num_workers=1, persistent_workers=True)
    ((before, _),) = loader
    assert_lifted(loader)
    assert torch.equal(next(iter(loader))[0], before)


def test_a_random_sampler_of_a_subset_is_read_in_the_order_of_its_indices():
    rows = [7, 2, 9, 4, 0]
    assert_lifted(DataLoader(Pictures(), batch_size=2, sampler=SubsetRandomSampler(rows)), PIXELS[rows])


def test_random_transforms_before_it_do_not_matter():
    def flip(x):
        return x.flip(2) if torch.rand(1) < 0.5 else x

    torch.manual_seed(0)
    samples, _, normalization = read_loader(loader_of(Pictures(Compose(flip, Normalize()))))
    flipped = (samples != PIXELS.numpy()).any((1, 2, 3))
    assert 0 < flipped.sum() < len(PIXELS)
    np.testing.assert_array_equal(samples[flipped], PIXELS[flipped].flip(3))
    assert tuple(normalization.mean) == MEAN


def test_one_that_the_data_set_does_not_use_is_left_out():
    data = Pictures()
    data.spare = Normalize((0.4851, 0.456, 0.406))
    assert_lifted(data)
    data.transform = nn.Identity()
    samples, _, normalization = read_loader(loader_of(data))
    assert normalization is None
    np.testing.assert_array_equal(samples, PIXELS)


class Keeper(Pictures):
    """It keeps its samples, and clears them at its end."""

    def __init__(self):
        super().__init__()
        self.kept = {}

    def __getitem__(self, index):
        return self.kept.setdefault(index, super().__getitem__(index))

    def __del__(self):
        self.kept.clear()


def test_a_data_set_that_keeps_its_samples_keeps_the_normalized_ones():
    data = Keeper()
    read_loader(loader_of(data))
    gc.collect()
    assert torch.equal(torch.stack([image for image, _ in data.kept.values()]), Normalize()(PIXELS))


@pytest.mark.parametrize(
    "data",
    [
        Pictures(Compose(Normalize(), torch.tanh)),
        Pictures(Compose(Normalize(), Normalize())),
        Pictures(Compose(Normalize(), lambda x: x.flip(0))),
        ConcatDataset([Pictures(), Subset(Pictures(Normalize(0.5, 0.5)), [0]), Pictures()]),
        ConcatDataset([Pictures(), Subset(Pictures(nn.Identity()), [0]), Pictures()]),
    ],
    ids=["not last", "twice", "channels swapped", "two kinds", "not all"],
)
def test_one_that_does_not_give_the_loaders_samples_is_refused(data):
    with pytest.raises(harrow.InputError, match="cannot be taken into the model"):
        harrow.run(classifier(), data, **BUDGET)


def test_one_that_is_hidden_in_a_function_gets_no_grey_levels():
    with pytest.raises(harrow.InputError, match="--range"):
        harrow.run(classifier(), Pictures(lambda x: Normalize()(x)), **BUDGET)


@pytest.fixture
def vision():
    return pytest.importorskip("torchvision", reason="tests/pytorch/run has torchvision")


def image_folder(vision, desk, **transforms):
    """PIXELS at twice their size, model-labelled."""
    for index, (image, label) in enumerate(zip(PIXELS, LABELS, strict=True)):
        (desk / f"images/{label}").mkdir(parents=True, exist_ok=True)
        levels = (image * 255).round().byte().permute(1, 2, 0).numpy()
        Image.fromarray(levels.repeat(2, 0).repeat(2, 1)).save(desk / f"images/{label}/{index:02}.png")
    return vision.datasets.ImageFolder(desk / "images", **transforms)


def test_an_image_folder_with_the_usual_transforms_moves_by_grey_levels(vision, desk):
    steps = vision.transforms
    resize = steps.Resize(8, steps.InterpolationMode.NEAREST)
    usual = steps.Compose([resize, steps.CenterCrop(8), steps.ToTensor(), steps.Normalize(MEAN, STD)])
    run = harrow.run(classifier(), image_folder(vision, desk, transform=usual), **BUDGET)
    assert_four_levels(run, classifier(), PIXELS[LABELS.argsort(stable=True)])


@pytest.mark.parametrize("kind", ["nested", "v2", "v2 sequential", "preset", "timm"])
def test_the_transforms_of_torchvision_and_timm(vision, desk, kind):
    from torchvision.transforms import v2

    steps = vision.transforms
    to_float = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    transform = {
        "nested": lambda: steps.Compose(
            [steps.ToTensor(), steps.Compose([steps.Normalize(MEAN, STD, True)])]
        ),
        "v2": lambda: v2.Compose([*to_float, v2.Normalize(MEAN, STD), v2.ToPureTensor()]),
        "v2 sequential": lambda: nn.Sequential(*to_float, v2.Normalize(MEAN, STD, inplace=True)),
        "preset": lambda: vision.models.ResNet18_Weights.DEFAULT.transforms(crop_size=16, resize_size=16),
        "timm": lambda: pytest.importorskip("timm").data.create_transform(16, crop_pct=1),
    }[kind]()
    data = image_folder(vision, desk, transform=steps.Normalize(0.5, 0.5))
    data.transform = transform  # `transforms` keeps the first
    before = copy.deepcopy(data)
    pixels = PIXELS[LABELS.argsort(stable=True)].repeat_interleave(2, 2).repeat_interleave(2, 3)
    samples, _, normalization = read_loader(loader_of(data))
    np.testing.assert_allclose(samples, pixels, atol=1e-7)
    assert samples.max() <= 1
    np.testing.assert_allclose([normalization.mean, normalization.std], [MEAN, STD], atol=1e-7)
    assert torch.equal(data[0][0], before[0][0])


def test_transforms_that_take_the_image_and_its_target(vision):
    from torchvision.transforms import v2

    class Joint(vision.datasets.VisionDataset):
        def __len__(self):
            return len(PIXELS)

        def __getitem__(self, index):
            return self.transforms(PIXELS[index], int(LABELS[index]))

    assert_lifted(Joint(transform=v2.Normalize(MEAN, STD)))
    assert_lifted(Joint(transforms=v2.Compose([v2.Normalize(MEAN, STD)])))
