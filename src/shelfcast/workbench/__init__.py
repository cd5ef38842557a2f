"""The planner's workbench: a web server over a workspace, with its pages in `static/`.

server, app    Start it, and put the routes together.
access         Who is asking. `accounts` has the passwords and sessions.
bench          What all requests share: the workspace, the worker, and the `snapshot` of the plan.
jobs, worker   Runs and other long work, in a process of their own.
routes/        The JSON API, a module for each screen. They hold no planning logic.
"""
