# LoRA on the first half of Llama 3.1 8B, for one GPU. The hub asks you to accept its licence and to log in.
seed_everything: 0
data:
  task: building-sticks
  train_agents: 4000
  fresh: true
  batch_size: 480
model:
  backbone: meta-llama/Llama-3.1-8B
  method: lora
  layers: 16
  rank: 16
  dtype: bfloat16
  device_map: auto  # accelerate loads it straight onto the GPUs that it needs. For DDP or FSDP, give null
  learning_rate: 0.001
  backbone_learning_rate: 0.003
trainer:
  max_epochs: 4
