# The published RAFT experiment, for EURUSD H1 bars: trained on January 2024 to June 2025, tested on July to September 2025.
model: raft
policy: agent
train_window: 547d
train_until: 2025-07-01
until: 2025-10-01
seeds: 5
