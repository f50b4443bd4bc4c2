_target_: stored_models.Net
name: net
width: 4
