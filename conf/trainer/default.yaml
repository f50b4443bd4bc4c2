# Arguments of Lightning's Trainer. Add any other with a plus: +trainer.max_time=00:01:00:00
max_epochs: 1000
accelerator: auto
devices: 1
deterministic: warn
limit_train_batches: null
limit_val_batches: null
enable_progress_bar: false
