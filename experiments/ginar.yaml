# The published GinAR experiment, for EURUSD H1 bars: trained on 2024, tested on January to March 2025.
model: ginar
policy: agent
train_window: 366d
train_until: 2025-01-01
until: 2025-04-01
seeds: 5
