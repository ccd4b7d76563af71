"""The methods by name. This imports nothing heavy, so that menus and `--help` can use it."""

DEFAULT_METHOD = "network"
METHODS = {
    "network": "A trained network proposes the pose and a kinematic fit refines it",
    "retrieval": "Retrieval from motion capture (Yasin and Krüger 2021)",
    "sparse": "A sparse combination of basis poses (the base model of Jiang et al. 2022)",
    "jsl3d": "Joint subspace learning (Jiang et al. 2022)",
}
MODULES = {
    "network": "network.method",
    "retrieval": "retrieval.method",
    "sparse": "sparse.method",
    "jsl3d": "sparse.jsl3d",
}
"""Each has `solve(landmarks, hints, prior) -> Solution`."""
