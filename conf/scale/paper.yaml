# @package _global_
# All twenty datasets and every budget, with the robust paper's EiNet settings.
scale:
  name: paper
  datasets: nltcs,msnbc,kdd,plants,baudio,jester,bnetflix,accidents,tretail,pumsb_star,dna,kosarek,msweb,book,tmovie,cwebkb,cr52,c20ng,bbc,ad
  budgets: 1,3,5
  latent_model: einet
  certified_datasets: ${scale.datasets}
  tradeoff_datasets: nltcs,plants,bnetflix,dna,tmovie,bbc
  tradeoff_budgets: 1,3,5
  image_dataset: binary_mnist
  image_epochs: 1000
