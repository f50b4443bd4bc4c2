# A model that was trained elsewhere: a PSDD, the JSON of SparC or DeeProb-kit, or a stored model.
_target_: pcbench.sweep.components.stored.File
name: file
path: null
sha256: null # null: whatever the file has when the command starts
