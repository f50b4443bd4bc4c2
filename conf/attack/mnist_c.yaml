# The fifteen corruptions of MNIST-C, from attack.source.
_target_: pcbench.sweep.components.corruptions.MnistC
name: mnist_c
url: https://zenodo.org/record/3239543/files
sha256: af9ee8c6a815870c7fdde5af84c7bf8db0bcfa1f41056db83871037fba70e493
