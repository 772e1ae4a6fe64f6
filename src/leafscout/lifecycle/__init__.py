"""A workspace over time: taking photos in, running its stages, the gate, its models, upgrades and kits."""
