# One job after another, in this process.
_target_: pcbench.sweep.launchers.base.Local
name: local
