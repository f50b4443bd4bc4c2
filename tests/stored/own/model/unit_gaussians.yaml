_target_: stored_models.UnitGaussians
name: unit_gaussians
