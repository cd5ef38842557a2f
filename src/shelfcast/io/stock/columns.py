"""The columns of the stock, suppliers and incoming files: their spellings and their allowed values."""

from collections.abc import Iterable

import numpy as np

from shelfcast.core import column_names as names
from shelfcast.core.arrays import Bools, Floats
from shelfcast.core.periods import Freq
from shelfcast.core.text import listed
from shelfcast.io.tables.table import Table

LONGEST_BARE_LEAD_DAYS = 26 * 7
LONGEST_DAYS = 730
LONGEST_SHELF_LIFE_DAYS = 36_525
LARGEST_AMOUNT = 1e12
YES = r"(?i)^(1|1\.0|true|yes|y|x|si|sì|sí|ja|oui|sim|是)$"

_OTHER_SPELLINGS = {
    "on_hand": " ".join(names.STOCK_LEVEL)
    + " current_stock quantity_on_hand available quantity qty 现有库存",
    "unavailable": "damaged quarantined 不可用库存",
    "expiry_date": "expiry expires expires_on expiration_date exp_date best_before best_before_date use_by "
    "use_by_date sell_by 有效期至 到期日 过期日期 scadenza data_scadenza",
    "shelf_life": "保质期",
    "waste_cost": "spoilage_cost",
    "release": "released release_minimum",
    "supplier_sku": "vendor_sku supplier_item supplier_item_code supplier_part_number vendor_part_number "
    "供应商货号 codice_fornitore",
    "committed": "reserved allocated qty_committed 占用库存 锁定库存 impegnato",
    "on_order": "incoming in_transit qty_on_order 在途 在途库存 在途数量 ordinato",
    "lead_time": "lead_time_periods lt 提前期 交期 tempo_consegna",
    "lead_time_std": "lead_time_sd",
    "review_period": "review order_cycle 订货周期",
    "service_level": "service_level_pct target_service_level 服务水平 livello_servizio",
    "fill_rate": "fill_rate_pct 满足率",
    "holding_cost": "carrying_cost 持有成本",
    "holding_rate": "holding_rate_pct carrying_rate",
    "shortage_cost": "stockout_cost lost_sale_cost 缺货成本",
    "pack_size": "pack case_pack case_size order_multiple 箱规 包装数量 confezione",
    "moq": "min_order_qty min_order_quantity minimum_order_quantity 起订量 最小起订量 lotto_minimo",
    "unit_cost": "cost cost_price purchase_price 成本 成本价 进货价 采购价 costo costo_unitario",
    "price": "unit_price selling_price retail_price 售价 prezzo",
    "salvage_value": "salvage 残值",
    "order_cost": "ordering_cost fixed_order_cost setup_cost 订货成本 costo_ordine",
    "transport_cost": "freight_cost 运输成本 costo_trasporto",
    "volume": "unit_volume 体积",
    "max_stock": "maximum_stock 最大库存 scorta_massima",
    "display_min": "display_minimum min_display presentation_min presentation_minimum presentation_stock",
    "store_capacity": "capacity",
    "reserve": "warehouse_reserve holdback",
    "core_size": "core is_core key_size major_size",
    "full_price": "original_price ticket_price list_price 吊牌价",
    "min_price": "minimum_price price_floor floor_price",
    "supplier": "vendor supplier_id supplier_name supplier_code vendor_id vendor_name 供应商 fornitore",
    "min_order_value": "minimum_order_value min_value minimum_value minimum_order "
    "min_order mov 起订金额 ordine_minimo",
    "order_weekdays": "order_weekday order_days order_day weekdays 下单日 giorni_ordine",
    "shutdown_from": "shutdown_start closed_from 停工开始 chiusura_dal",
    "shutdown_to": "shutdown_end shutdown_until closed_to closed_until 停工结束 chiusura_al",
    "shutdown_dates": "shutdown shutdowns closed_dates",
    "quantity": "qty units on_order incoming open_quantity qty_on_order ordered qty_ordered "
    "quantity_ordered ordered_qty ordered_quantity order_qty order_quantity 数量 在途数量 quantita qta",
    "outstanding": "open_quantity open_qty qty_open outstanding_qty outstanding_quantity qty_outstanding "
    "remaining remaining_qty remaining_quantity qty_remaining 未到货数量 未交数量 residuo",
    "received": "qty_received received_qty quantity_received received_quantity units_received delivered "
    "qty_delivered delivered_qty delivered_quantity 已收数量 已到货数量 ricevuto",
    "cancelled": "canceled qty_cancelled cancelled_qty cancelled_quantity qty_canceled canceled_qty "
    "cancelled_at canceled_at 取消数量 annullato",
    "received_date": "date_received received_at received_on 收货日期",
    "bundle": "kit bundle_sku kit_sku parent parent_sku assembly 套装 组合",
    "component": "component_sku part part_sku child child_sku sku item 组件 子件 componente",
    "component_quantity": "qty units quantity_per qty_per component_qty 数量 用量",
}
_DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": Freq.MONTH.days, "天": 1.0, "天数": 1.0, "giorni": 1.0}


def spellings(name: str) -> list[str]:
    return [name, *_OTHER_SPELLINGS.get(name, "").split()]


def column_of(table: Table, name: str) -> str | None:
    """The table's column for one of our names, which is recorded as its role."""
    if column := table.find(*spellings(name)):
        table.role(column, name)
    return column


def name_unused(table: Table, harmless: Iterable[str]) -> None:
    """Point out the columns that hold something and have no role, unless they cannot change an order."""
    used = {role.column for role in table.log.columns if role.file == table.name}
    known = table.find_all(*names.DESCRIPTIVE, *names.REMARKS, *names.OTHER_CODE, "handle", *harmless)
    if unused := [
        header
        for column, header in table.headers.items()
        if header not in used and column not in known and not table.blank(column).all()
    ]:
        message = f"Orders take no account of {listed(unused, 10)}. Check the spelling if they should."
        table.warn("unused-columns", message, len(unused))


def amounts(table: Table, name: str, column: str | None = None, signed: bool = False) -> Floats:
    """A column of numbers, NaN where a cell or the whole column is missing."""
    if (column := column or column_of(table, name)) is None:
        return np.full(len(table), np.nan)
    values = table.numbers(column)
    table.refuse(column, np.abs(values) > LARGEST_AMOUNT, "is too large to be meant. Check the cell.")
    table.refuse(column, (values < 0) & (not signed), "is negative. Give 0 or more, or leave it blank.")
    return values


def shares(table: Table, name: str) -> Floats:
    """A column of targets between 0 and 1, which may be written 0.95, 95% or 95."""
    values = amounts(table, name)
    values = np.where(values >= 50, values / 100, values).round(12)
    problem = "cannot be a target. Give a share above 0 and below 100%, such as 0.95 or 95%."
    table.refuse(column_of(table, name), (values <= 0) | (values >= 1), problem)
    return values


def durations(table: Table, name: str, freq: Freq) -> tuple[Floats, Bools]:
    """A length of time in periods, and where it was given in days or weeks instead."""
    stems = [*spellings(name), name.removesuffix("_period")]
    limit = LONGEST_SHELF_LIFE_DAYS if name == "shelf_life" else LONGEST_DAYS
    periods, in_days, with_unit = np.full(len(table), np.nan), np.zeros(len(table), np.bool_), []
    for unit, days in _DAYS_IN.items():
        for column in table.find_all(*(f"{stem}{joint}{unit}" for stem in stems for joint in ("_", "_in_"))):
            given = amounts(table, name, column) * days
            table.refuse(column, given > limit, f"is over the limit of {limit:,} days. Check it.")
            table.role(column, f"{name}, in {unit}")
            fresh = np.isnan(periods) & ~np.isnan(given)
            periods[fresh], in_days[fresh] = given[fresh] / freq.days, unit != f"{freq}s"
            with_unit.append(column)
    if unitless := column_of(table.drop(*with_unit), name):
        bare = np.where(np.isnan(periods), amounts(table, name, unitless), np.nan)
        if name == "shelf_life":  # labels give it in days or months, seldom in the periods of the sales
            problem = "has no unit. Rename the column shelf_life_days, shelf_life_weeks or shelf_life_months."
            table.refuse(unitless, (bare > 0) & (freq is not Freq.DAY), problem)
        longest = LONGEST_BARE_LEAD_DAYS + 1 if name == "lead_time" else LONGEST_DAYS + 1
        question = (
            f"counts {freq}s, which makes over {longest // 7} weeks. Is it meant in days? If so, rename the "
            f"column {name.removesuffix('_period')}_days; if it is right, give it in days in that column."
        )
        table.refuse(unitless, bare * freq.days > longest, question)
        periods = np.where(np.isnan(periods), bare, periods)
    return periods, in_days
