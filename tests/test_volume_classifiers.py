from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional
from toys import TINY_FUSION, diagnosis_job, epoch_of

from octlib.data.types import Scan
from octlib.inference.saved import load
from octlib.papers.vlfat import frozen, fusion
from octlib.papers.vlfat.aggregators import FAT, FastFAT
from octlib.papers.vlfat.classifier import Classifier
from octlib.papers.vlfat.corrupt import CORRUPTIONS
from octlib.papers.vlfat.fusion import late_fusion
from octlib.papers.vlfat.positions import stretched
from octlib.papers.vlfat.slices import SliceStack, draw_slices, sampling_weights
from octlib.papers.vlfat.sweep import sweep
from octlib.papers.vlfat.vivit import FactorisedViViT
from octlib.prepare.augment import Augmentation
from octlib.training.grid import train_grid

ORDERLESS = {
    "AP": partial(TINY_FUSION, aggregator="average"),
    "MP": partial(TINY_FUSION, aggregator="max"),
    "ResNet": partial(TINY_FUSION, encoder="ResNet18", aggregator="max"),
    "noPE": partial(TINY_FUSION, positions="none"),
}
ORDERED = {
    "learned": TINY_FUSION,
    "sinPE": partial(TINY_FUSION, positions="sinusoidal"),
    "re-randomised": partial(TINY_FUSION, positions="re-randomised"),
    "1DConv": partial(TINY_FUSION, aggregator="1DConv"),
    "FSA": partial(FactorisedViViT, slices=6, size=16, patch=(8, 8), width=16, depth=1),
}
MODELS = ORDERLESS | ORDERED


def shaken(name):
    """With weights away from their symmetric start."""
    torch.manual_seed(0)
    network = MODELS[name](3).eval()
    for weight in network.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return network


@given(st.integers(1, 30), st.integers(1, 300))
def test_stretching_is_linear_interpolation_between_the_rows_centres(rows, length):
    table = torch.randn(rows, 1, generator=torch.Generator().manual_seed(rows))
    expected = np.interp((np.arange(length) + 0.5) / length, (np.arange(rows) + 0.5) / rows, table[:, 0])
    assert stretched(table, length)[:, 0].numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("lengths", [[7, 7], [7, 3]])
def test_the_fast_fat_has_the_shown_ones_outputs_and_gradients(lengths):
    found = []
    for kind in (FAT, FastFAT):
        torch.manual_seed(0)
        fat = kind(16, 2, 3, 8, 5, "learned", 0).double()
        output = fat(torch.randn(2, 7, 16).double(), torch.tensor(lengths))
        output.square().sum().backward()
        found.append([output, *(weight.grad for weight in fat.parameters())])
    torch.testing.assert_close(*found)


@pytest.mark.parametrize("length", [1, 5, 10, 15, 20, 25, 261])
def test_position_embeddings_keep_their_statistics_and_get_gradients(length):
    fat = FAT(16, 1, 3, 8, 25, "learned", 0)
    resized = fat.embeddings(length)
    assert torch.allclose(
        *(torch.stack(torch.std_mean(t, correction=0)) for t in (resized, fat.table)), atol=1e-6
    )
    fat(torch.randn(1, length, 16), torch.tensor([length])).square().sum().backward()
    assert (fat.table.grad.abs().sum(dim=1) > 0).all()


@pytest.mark.parametrize("name", MODELS)
def test_padding_changes_nothing_and_evaluation_changes_no_weight(name):
    network, lengths = shaken(name), torch.tensor([9, 1, 6, 4])
    before, volumes = {k: v.clone() for k, v in network.state_dict().items()}, torch.randn(4, 9, 16, 16)
    alone = torch.cat([network(volume[None, :n]) for volume, n in zip(volumes, lengths, strict=True)])
    assert torch.allclose(network(volumes, lengths), alone, atol=1e-4)
    assert all(value.equal(before[key]) for key, value in network.state_dict().items())


def test_batch_norm_never_sees_padding_in_training():
    network, volumes, lengths = shaken("ResNet").train(), torch.randn(2, 5, 16, 16), torch.tensor([5, 2])
    first, volumes[1, 2:] = network(volumes, lengths), 99
    assert network(volumes, lengths).equal(first)


@pytest.mark.parametrize("name", MODELS)
def test_only_models_with_positions_notice_the_order(name):
    network, volume = shaken(name), torch.randn(1, 7, 16, 16)
    assert torch.allclose(network(volume), network(volume.flip(1)), atol=1e-4) == (name in ORDERLESS)


def test_a_long_volume_is_encoded_in_bounded_chunks(monkeypatch):
    network, volume, seen = shaken("learned"), torch.randn(1, 261, 16, 16), []
    whole = network(volume)
    monkeypatch.setattr(fusion, "CHUNK_PIXELS", 20 * 16 * 16)
    network.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    assert torch.allclose(network(volume), whole, atol=1e-5) and (max(seen), sum(seen)) == (20, 261)


def test_the_papers_configuration_builds_and_takes_a_step():
    network = late_fusion(9)
    assert (
        sum(weight.numel() for weight in network.encoder.parameters()) == 85_798_656 - 2 * 768 * 16 * 16
    )  # grey
    before, optimiser = (
        network.aggregator.table.clone(),
        torch.optim.AdamW(network.parameters(), 6e-6, fused=True),
    )
    functional.cross_entropy(network(torch.randn(1, 2, 224, 224)), torch.tensor([3])).backward()
    optimiser.step()
    assert before.shape == (25, 768) and not network.aggregator.table.equal(before)


def test_sampling_matches_numpys_weighted_choice():
    random, counts = np.random.default_rng(0), np.zeros((2, 20))
    for _ in range(3000):
        drawn = draw_slices(20, 5, random)
        assert (np.diff(drawn) > 0).all()
        counts[0, drawn] += 1
        counts[1, random.choice(20, 5, replace=False, p=sampling_weights(20))] += 1
    assert counts[0] / 3000 == pytest.approx(counts[1] / 3000, abs=0.04) and counts[0, 10] > 2 * counts[0, 0]
    assert draw_slices(3, 25, random).tolist() == draw_slices(3, 0, random).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_each_corruption_changes_a_copy(name):
    volume = torch.randn(3, 32, 32)
    before, after = volume.clone(), CORRUPTIONS[name](volume, np.random.default_rng(0))
    assert after.shape == volume.shape and volume.equal(before) and not after.equal(before)


@pytest.mark.parametrize(("redraw", "in_an_epoch"), [("step", 3), ("epoch", 1)])
def test_the_length_is_redrawn_when_asked(redraw, in_an_epoch):
    train, epochs = replace(diagnosis_job().data, lengths=(1, 2, 3), redraw=redraw).examples[0], []
    for seed in range(5):
        epochs.append({batch.images.shape[1] for batch in epoch_of(train, [[0, 1]] * 25, seed)})
    assert {len(lengths) for lengths in epochs} == {in_an_epoch} and len(set.union(*epochs)) > 1


def test_the_sweep_equals_encoding_again_and_a_saved_model_equals_both(tmp_path):
    run = train_grid([diagnosis_job()], lambda _: None).one()
    table, model, test = sweep([run], [2, 0], draws=2), run.predictor(), run.job.data.split.test
    stack = torch.from_numpy(model.preprocessing(test.cases[1].read()))
    again = model.network(stack[draw_slices(len(stack), 2, np.random.default_rng([1, 2, 1]))][None]).softmax(
        dim=1
    )
    row = table[(table.case == test.cases[1].name) & (table.wanted == 2) & (table.draw == 1)]
    assert row.filter(like="p_").to_numpy() == pytest.approx(again.detach().numpy(), abs=1e-5)

    run.save(tmp_path / "model", "early stopping")
    opened, whole = load(tmp_path / "model"), table[table.wanted == 0]
    assert isinstance(opened, Classifier) and opened.preprocessing == SliceStack(16)
    found = np.array(list(opened.probabilities(case.read() for case in test)))
    assert found == pytest.approx(whole.filter(like="p_").to_numpy(), abs=1e-5)
    assert [opened.classes[k] for k in found.argmax(axis=1)] == whole.truth.tolist()


def test_fine_tuning_starts_from_everything_but_the_head():
    training, network = train_grid([diagnosis_job()], lambda _: None).one(), TINY_FUSION(5)
    training.initialise(network)
    assert network.aggregator.table.equal(training.network("early stopping").aggregator.table)
    assert network(torch.randn(1, 3, 16, 16)).shape == (1, 5)


def test_a_copy_of_prepared_data_with_another_size_or_split_is_prepared_anew():
    data = diagnosis_job().data
    assert epoch_of(data.examples[0], [[0]])[0].images.shape[-1] == 16
    assert epoch_of(replace(data, preprocessing=SliceStack(32)).examples[0], [[0]])[0].images.shape[-1] == 32
    swapped = replace(data, split=replace(data.split, train=data.split.test, test=data.split.train))
    assert set(swapped.examples[0].stored) == set(data.stored(data.split.test))
    assert not set(swapped.examples[0].stored) & set(data.examples[0].stored)


def test_convolved_tokens_take_slices_that_are_not_square():
    sizes = {"size": 64, "rows": 16, "patch": (16, 8), "stem": 4, "width": 32, "depth": 1}
    stack = SliceStack(64, 0.7, 16)(
        Scan(np.random.default_rng(0).integers(255, size=(6, 22, 64), dtype=np.uint8))
    )
    assert stack.shape == (6, 16, 64)
    for network in (late_fusion(2, encoder_depth=1, **sizes), FactorisedViViT(2, slices=4, **sizes)):
        assert network.eval()(torch.from_numpy(stack)[None]).shape == (1, 2)


def test_frozen_features_are_made_once_and_their_model_opens_again(monkeypatch, tmp_path):
    torch.manual_seed(0)
    untrained = frozen._encoder("ResNet18", 32, pretrained=False).eval()
    monkeypatch.setattr(frozen, "_pretrained", lambda name, size: untrained)
    job = diagnosis_job()
    features = frozen.SliceFeatures(32, encoder="ResNet18")
    job = replace(
        job,
        build=partial(job.build, features=1024),
        data=replace(job.data, preprocessing=features),
        recipe=replace(job.recipe, epochs=2, monitor=None, augmentation=Augmentation()),
    )
    trained = train_grid([job], lambda _: None).one()
    assert trained.record["best_epoch"] == 2
    stored = job.data.stored(job.data.split.train)[0]
    made = stored.path.stat().st_mtime_ns
    assert replace(job.data).examples[0].stored[0].path.stat().st_mtime_ns == made

    scan = job.data.split.train.cases[0].read()
    maps = untrained.forward_features(torch.from_numpy(SliceStack(32)(scan))[:, None]).detach()
    assert np.corrcoef(stored.open()[0, 0], maps[0].mean(dim=(1, 2)))[0, 1] > 0.99
    trained.save(tmp_path / "model")
    (again,), (before,) = (
        model.probabilities([scan]) for model in (load(tmp_path / "model"), trained.predictor())
    )
    assert again == pytest.approx(before)
