_target_: trades.Trades
name: trades
beta: 6.0
steps: 10
