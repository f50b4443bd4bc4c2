_target_: naive_bayes.NaiveBayes
name: naive_bayes
min_deviation: 0.1
