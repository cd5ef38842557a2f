"""A supply chain: the bullwhip effect, and an explainable network for the demand on each of its nodes.

The data is generated: products that grow, mature and decline in four stores, which two warehouses and a
central depot supply. Writes ridge.html, the strongest ridge function beside its coefficients.
"""

import numpy as np
import polars as pl

import shelfcast
from shelfcast.models import XNN

SUPPLIED_BY = {"A": "North", "B": "North", "C": "South", "D": "South", "North": "Depot", "South": "Depot"}

random = np.random.default_rng(0)
store, product, week = np.indices((4, 5, 120)).reshape(3, -1)
life = np.exp(-(((week - 50 - 12 * product) / 40) ** 2))
sales = pl.DataFrame(
    {
        "location": np.array(list("ABCD"))[store],
        "sku": [f"P{number}" for number in product],
        "date": np.datetime64("2024-01-01") + 7 * week,
        "sales": random.poisson(10 + 30 * (1 + store) * life),
    }
)
places = pl.DataFrame({"location": [*SUPPLIED_BY, "Depot"], "supplied_by": [*SUPPLIED_BY.values(), None]})
stock = places.join(sales.select("sku").unique().sort("sku"), how="cross").with_columns(lead_time=1)

chain = shelfcast.simulate(sales, stock=stock, id="location,sku", model="mean", periods=70)
print("Variance of orders over that of end demand", chain.to_frame("bullwhip"), sep="\n")

# Growth and the stage of the life cycle are derived from each node's demand.
nodes = chain.to_frame("simulation_history").select(
    "location", "sku", "date", "level", "demand", ordered="order", units_held="on_hand"
)
network = XNN(optimiser="momentum", ridges=5, rows=1024)
found = shelfcast.explain(nodes, id="location,sku", target="demand", model=network, horizon=4)
found.plot(chart="ridge 1").write_html("ridge.html")
print(found.run.summary()[1])
print(found.to_frame("ridge_coefficients").group_by("ridge", maintain_order=True).head(2))
