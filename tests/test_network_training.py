from dataclasses import replace

import numpy as np
import pytest
from poses import walking

from pose_lift.core.body import rotations
from pose_lift.core.body.kinematics import to_world
from pose_lift.core.body.skeleton import MEAN_LENGTHS
from pose_lift.core.detection.evidence import ERROR_AT_FULL_WEIGHT, fitted_errors
from pose_lift.core.detection.sighting import NAMES
from pose_lift.core.methods.network import coding, layers, proposal

torch = pytest.importorskip("torch")

from pose_lift.training import (  # noqa: E402
    bodies,
    detector_model,
    model,
    network,
    proportions,
    scenes,
    sources,
    symmetry,
    torch_body,
)


def pool():
    people = proportions.People(MEAN_LENGTHS[None], np.zeros((1, len(MEAN_LENGTHS))))
    return bodies.PosePool([sources.Source([(walking(200), 30.0), (walking(3), 0)], (1, 1))], people)


def test_both_array_libraries_decode_the_same_rotations():
    rng = np.random.default_rng(0)
    axes, flexion = rng.normal(size=(3, 6 * len(coding.FREE_BONES))), rng.uniform(0.1, 2, (3, 6))
    expected = torch_body.decode_rotations(torch_body.tensor(axes), torch_body.tensor(flexion)).cpu().numpy()
    found = to_world(rotations.to_matrix(proposal.decode_rotations(axes, flexion)))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("recipe", [network.STILLS, network.SEQUENCES])
def test_a_network_learns_and_then_runs_the_same_in_numpy(recipe, tmp_path):
    torch.manual_seed(0)
    recipe = replace(recipe, width=24, frames=min(recipe.frames, 40), rate=0.02)
    batch = scenes.film(pool().draw(4, recipe.frames))
    trainer = network.Trainer(recipe, model.Network(recipe.width, network.STILLS.dilations))
    with torch.compiler.set_stance("force_eager"):
        trainer.step(batch, 0)
        first = trainer.error
        for _ in range(25):
            trainer.step(batch, 0)
    assert trainer.error < 0.85 * first
    network.save(trainer.network, tmp_path / "model.npz")
    expected = trainer.network(batch["features"], torch.ones_like(batch["valid"]))[0].detach().cpu().numpy()
    weights = layers.load_weights(tmp_path / "model.npz")
    found = layers.forward(weights, batch["features"][0].cpu().numpy())
    np.testing.assert_allclose(found, expected, atol=0.02)  # the weights are rounded to bytes


def test_training_goes_on_from_a_checkpoint_and_from_a_networks_file(tmp_path):
    recipe, samples = replace(network.STILLS, width=16, batch=8), pool()

    def trained(name, *stops):
        for steps in stops:
            torch.manual_seed(0)
            result = network.train(samples, network.Trainer(recipe), steps, tmp_path, tmp_path / name)
        return result

    with torch.compiler.set_stance("force_eager"):
        whole, resumed = trained("whole", 6), trained("in parts", 3, 6)
    batch = scenes.film(samples.draw(4, 1))
    loaded = network.Trainer(recipe, tmp_path / "stills.npz").network
    expected, *others = (each(batch["features"], batch["valid"]).detach().cpu() for each in (whole, resumed, loaded))
    np.testing.assert_allclose(others[0], expected, atol=1e-5)
    np.testing.assert_allclose(others[1], expected, atol=0.02)


def test_an_untrained_network_treats_all_four_views_alike():
    torch.manual_seed(0)
    untrained = model.Network(16, (0, 0))
    views = np.random.default_rng(0).normal(size=len(untrained.entry)) @ symmetry.feature_views(sequence=False)
    outputs = untrained(torch_body.tensor(views[:, None]), torch_body.tensor(np.ones((4, 1))))[:, 0].detach().cpu()
    np.testing.assert_allclose(outputs, outputs[0].numpy() @ symmetry.output_views(), atol=1e-5)


def test_the_simulated_detector_doubts_what_the_body_hides_and_its_weights_tell_its_errors():
    torch.manual_seed(0)
    facing = walking(1).joints(NAMES)[0] @ np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
    wrist, chest = NAMES.index("left_wrist"), facing[[NAMES.index("left_shoulder"), NAMES.index("right_hip")]].mean(0)
    places = np.tile(facing - chest + (0, 0, 4), (2000, 1, 1, 1))
    places[:1000, :, wrist], places[1000:, :, wrist] = (0, 0, 3.75), (0, 0, 4.25)
    fitted = {name: torch_body.tensor(values) for name, values in fitted_errors().items()}
    errors, weights = (table[:, 0, wrist].cpu() for table in detector_model.draw(torch_body.tensor(places), fitted))
    assert weights[1000:].median() < 0.6 * weights[:1000].median()
    told = (errors.norm(dim=-1) * weights)[weights < 1].median() / ERROR_AT_FULL_WEIGHT
    assert 0.75 < told < 1.25
