from dataclasses import replace

import numpy as np
import pytest
from poses import walking

from pose_lift.core.body import rotations
from pose_lift.core.body.kinematics import to_world
from pose_lift.core.methods.network import coding, layers, proposal

torch = pytest.importorskip("torch")

from pose_lift.training import bodies, model, network, scenes, symmetry, torch_body  # noqa: E402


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
    batch = scenes.film(bodies.PosePool([(walking(200), 30.0)]).draw(4, recipe.frames))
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


def test_an_untrained_network_treats_all_four_views_alike():
    torch.manual_seed(0)
    untrained = model.Network(16, (0, 0))
    views = np.random.default_rng(0).normal(size=len(untrained.entry)) @ symmetry.feature_views(sequence=False)
    outputs = untrained(torch_body.tensor(views[:, None]), torch_body.tensor(np.ones((4, 1))))[:, 0].detach().cpu()
    np.testing.assert_allclose(outputs, outputs[0].numpy() @ symmetry.output_views(), atol=1e-5)
