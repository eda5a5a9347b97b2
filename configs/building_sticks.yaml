# New ACT-R agents do random Building Sticks problems in each epoch, and SmolLM2-135M learns their choices
# through a LoRA adapter on its first four layers.
seed_everything: 0
data:
  task: building-sticks
  train_agents: 1000
  fresh: true
  batch_size: 60
model:
  backbone: HuggingFaceTB/SmolLM2-135M
  method: lora
  layers: 4
  rank: 12
  learning_rate: 0.002
  backbone_learning_rate: 0.008
trainer:
  max_epochs: 3
