# Arguments of Lightning's Trainer. Its others can be set too, such as gradient_clip_val.
max_epochs: 1000
min_epochs: null
max_steps: null
max_time: null # DD:HH:MM:SS
limit_train_batches: null
limit_val_batches: null
accelerator: auto
devices: 1
deterministic: warn
enable_progress_bar: false
