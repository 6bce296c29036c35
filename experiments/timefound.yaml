# The published TimeFound experiment, for EURUSD H1 bars: the agent is trained on 2024, and tested on January 2025.
# The published encoder had five years of M1 bars. This one has the H1 bars before 2025.
model: timefound
policy: agent
agent_window: 366d
train_until: 2025-01-01
until: 2025-02-01
seeds: 5
