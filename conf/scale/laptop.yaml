# @package _global_
# Real data and default settings, on few enough cells for two cores.
scale:
  name: laptop
  datasets: plants,bnetflix,dna,tmovie,bbc
  budgets: "3"
  latent_model: rat
  certified_datasets: nltcs,plants,bnetflix,dna,tmovie,bbc
  tradeoff_datasets: dna
  tradeoff_budgets: 1,3,5
  image_dataset: binary_mnist
  image_epochs: 4
