"""The `Forecaster` and the `Planner`, which lead from a `Dataset` to a `Forecast` and an `OrderPlan`."""
