import numpy as np
import pytest
from hands import SHAPES

from pose_lift.core.body.hand_skeleton import MEAN_HAND
from pose_lift.core.hands.coding import MODEL_KIND, MODEL_VERSION, OUTPUTS
from pose_lift.core.hands.network import Shape, forward
from pose_lift.core.methods.network.layers import load_weights
from pose_lift.core.storage import PRESETS, save_arrays
from pose_lift.training.hand_poses import hand_pool
from pose_lift.training.hand_sources import HandSource, fitted

SOURCE = HandSource(SHAPES, np.tile(MEAN_HAND, (len(SHAPES), 1)), 0.0)


@pytest.fixture(scope="module")
def pool():
    return hand_pool(dict.fromkeys(("quest", "leap", "animated"), SOURCE), 600, np.random.default_rng(0))


def test_angles_are_found_from_points_in_any_unit_and_turn():
    palms = np.tile([0.5, 0.5, -0.5, 0.5], (len(SHAPES), 1))
    found = fitted(100 * Shape(palms, SHAPES, SOURCE.lengths, palms).points())
    assert found.error < 0.0005
    assert np.degrees(np.abs(found.angles - SHAPES)).mean() < 1.5


def test_training_and_the_product_agree_on_points_and_on_the_network(pool, tmp_path):
    torch = pytest.importorskip("torch")
    from pose_lift.training.hand_network import HandNetwork, hand_points, loss
    from pose_lift.training.hand_scenes import photographed

    batch = {name: torch.as_tensor(table) for name, table in pool._asdict().items()}
    assert hand_points(batch["angles"], batch["lengths"]).numpy() == pytest.approx(pool.points, abs=1e-6)
    torch.manual_seed(0)
    batch |= photographed(batch["points"])
    network = HandNetwork(32, 2)
    save_arrays(tmp_path / "hands.npz", MODEL_KIND, MODEL_VERSION, network.arrays())
    own, shipped = (
        load_weights(each / "hands.npz", MODEL_KIND, MODEL_VERSION) for each in (tmp_path, PRESETS / "models")
    )
    output = network(batch["features"])
    assert forward(own, batch["features"].numpy()) == pytest.approx(output.detach().numpy(), abs=0.01)
    learnt = forward(shipped, batch["features"].numpy())
    assert loss(torch.as_tensor(learnt), batch)[1] < 0.009 < loss(output, batch)[1]
    assert np.abs(learnt[:, OUTPUTS["angles"]] - pool.angles).mean() < 0.15
