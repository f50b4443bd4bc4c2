_target_: random_search.RandomSearch
name: random_search
tries: 100
