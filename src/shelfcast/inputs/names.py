"""What column names mean, in English, Chinese and Italian and in the spellings of the big marketplaces.

Every name here is in the form that `normalise` gives.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from shelfcast.core.drivers import Kind


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Where a file has several, the earlier name wins: a sale belongs to the day of its order.
DATE = _names("""
    date order_date ordered_at purchase_date created_at 订单创建时间 下单时间 下单日期 订单日期 data_ordine
    sale_date sales_date transaction_date invoice_date ds day 统计日期 日期 销售日期 交易日期 data
    data_vendita data_documento data_doc data_fattura data_movimento 单据日期 giorno datetime date_time
    timestamp event_date business_date posting_date week_ending week_ending_date week_end week_end_date
    week_starting week_start week_start_date week_commencing week_beginning week_of paid_at 订单付款时间
    支付时间 付款时间 时间 datum fecha period periodo year_week week settimana 周 周次 year_month month mese
    月份 年月 月 quarter trimestre 季度 time dt year anno 年份 年
""")
START = _names("""
    start start_date from date_from from_date valid_from begin begins starts 开始日期 开始时间 dal
    data_inizio inizio
""")
END = _names("""
    end end_date to date_to to_date valid_to until ends through 结束日期 结束时间 al data_fine fine
""")
DURATION = {1: _names("days duration_days 天数 giorni"), 7: _names("weeks duration_weeks 周数 settimane")}
YEAR = _names("year years yr anno anni 年 年份 年度 esercizio fiscal_year iso_year")
MONTH = _names("month months month_no month_number month_name mese mesi 月 月份")
WEEK = _names("week wk week_no week_number week_of_year iso_week settimana 周 周次")
QUARTER = _names("quarter quarters qtr trimestre trimestri 季度")
DAY = _names("day day_of_month giorno 日")
TIME = _names("time hour ora orario")
WEEKDAY = _names("weekday weekday_name day_name day_of_week dow wday 星期")
CALENDAR = (*YEAR, *MONTH, *WEEK, *QUARTER, *DAY, *WEEKDAY, *TIME)

UNITS = _names("""
    units quantity qty units_sold quantity_sold qty_sold sold_qty sold_quantity sold_units sold sold_count
    unit_sales sales_units sales_qty sales_quantity sales_volume demand y pieces pcs lineitem_quantity
    quantity_purchased units_ordered ordered_units quantity_ordered qty_ordered order_quantity order_qty
    net_quantity net_items_sold items_sold item_quantity 支付件数 支付商品件数 销量 销售量 销售数量 销售件数
    数量 件数 购买数量 商品数量 宝贝总数量 成交件数 成交商品件数 需求量 quantita qta q_ta quantita_venduta
    qta_venduta pezzi pezzi_venduti unita_vendute menge absatz cantidad quantite
""")
# These may be units or money.
SALES = _names("sales sale weekly_sales daily_sales monthly_sales vendite venduto 销售 target actual actuals")

LINES_AS_UNITS = "units"  # for order lines without a quantity
LONE_KEY = "series"  # for sales without a key column
ROW_LABELS = _names("row_labels etichette_di_riga 行标签")
SKU = _names("""
    lineitem_sku sku seller_sku merchant_sku msku variant_sku product_variant_sku sku_id sku_code sku编码
    skuid custom_label 商家编码 商家编码_规格维度 样式id unique_id
""")
ITEM = (
    *SKU,
    *ROW_LABELS,
    *_names("""
    item item_id item_code item_no item_number item_nbr product product_id product_code product_no
    product_number product_content_id stock_code article article_no article_number article_id part part_no
    part_number material series series_id variant_id 商品id 商品编码 商品编号 商品代码 宝贝id 产品编码
    产品编号 货号 物料编码 商品 产品 codice_articolo cod_articolo cod_art codart articolo codice_prodotto
    prodotto artikel artikelnummer artikelnr 存货编码 存货编号 单品编码 item_num product_num product_key
    article_code material_number product_service
    """),
)
BARE_CODE = _names("code codice cod 编码")
OTHER_CODE = (*_names("child_asin asin ean upc gtin barcode isbn 条码 条形码"), *BARE_CODE, "id")
DESCRIPTION = _names("""
    lineitem_name product_name item_name product_title description item_description product_description title
    name 商品名称 商品标题 宝贝标题 产品名称 品名 标题 descrizione descrizione_articolo nome_prodotto
    item_title material_description 存货名称 单品名称
""")
LOCATION = _names("""
    store store_id store_code store_no store_nbr store_number store_name shop shop_id shop_name location
    location_id location_name pos_location_name branch branch_id outlet outlet_id site site_id warehouse
    warehouse_id warehouse_code depot dc 门店 门店编码 门店编号 门店名称 店铺 店铺名称 店铺id 仓库 仓库编码
    negozio codice_negozio punto_vendita pdv filiale magazzino deposito store_num plant
""")
WAREHOUSE = _names("warehouse warehouse_id warehouse_code depot dc 仓库 仓库编码 magazzino deposito")
SIZE_AND_COLOUR = _names("""
    size colour color variant variant_title product_variant_title variant_name variation_name
    price_point_name 尺码 颜色 规格 商品规格 商品属性 颜色分类 taglia colore variante
""")
BARE_ITEM = _names("item product article part 商品 产品 articolo prodotto artikel")
VARIANT = (
    *SIZE_AND_COLOUR,
    *_names("channel sales_channel marketplace region country market 渠道 地区 canale regione"),
)
CATEGORY = _names("category product_category product_type product_line 品类 类目 类别 分类 categoria")
SUBCATEGORY, DEPARTMENT = _names("subcategory sottocategoria 子类目 小类"), _names("dept department reparto")
STYLE = _names("""
    style style_id style_code style_no style_number model modello 款号 款式 parent parent_sku parent_id
    parent_asin spu
""")
RANGES = (*STYLE, *SUBCATEGORY, *CATEGORY, *DEPARTMENT)  # finest first
GROUPS = (
    *CATEGORY,
    *_names("""
    subcategory sub_category department dept family group product_group brand vendor supplier style
    collection size colour color 品牌 款号 系列 尺码 颜色 供应商 famiglia gruppo marca fornitore taglia
    colore
    """),
)
DESCRIPTIVE = (*DESCRIPTION, *GROUPS)
OF_THE_ITEM = (*ITEM, *OTHER_CODE, *DESCRIPTIVE, *SIZE_AND_COLOUR)

ORDER = _names("""
    order_id order order_no order_number order_name amazon_order_id invoice invoice_no invoice_number
    invoice_id receipt receipt_no receipt_id receipt_number transaction_id transaction_no ticket 订单编号
    订单号 主订单编号 子订单编号 单号 单据编号 numero_ordine n_ordine ordine numero_documento num_doc n_doc
    nr_doc n_documento documento numero_fattura scontrino transaction transaction_number ticket_number
    ticket_no order_reference order_ref sales_order billing_document document_no document_number bill_no
    invoice_item_number 流水号 小票号
""")
BARE_NUMBER = _names("num numero nr")  # of the order, if another column holds the units
PAYMENT_STATUS = _names("financial_status payment_status 支付状态 stato_pagamento")
STATUS = (
    *PAYMENT_STATUS,
    *_names("""
    status order_status item_status line_status type transaction_type document_type sale_kind 订单状态
    交易状态 状态 单据类型 stato stato_ordine tipo_documento tipo_doc causale event_type movement_type
    销售类型 交易类型 业务类型 tipo tipo_movimento
    """),
)
CANCELLED = _names("""
    cancelled_at canceled_at cancelled canceled is_cancelled is_canceled cancel_date annullato
""")
CUSTOMER = _names("""
    customer_id customer customer_no customer_number customer_code client client_id buyer_id user_id
    member_id email buyer_email customer_email customer_name 买家会员名 买家id 客户编码 客户 会员id 用户id
    codice_cliente cod_cliente cliente
""")

IN_STOCK = _names("""
    in_stock instock is_in_stock available availability in_stock_rate 有货 是否有货 disponibile
""")
OUT_OF_STOCK = _names("""
    out_of_stock stockout stock_out oos is_oos sold_out 缺货 是否缺货 断货 esaurito rottura_stock
""")
STOCK_LEVEL = _names("""
    on_hand stock stock_on_hand stock_level inventory inventory_level closing_stock ending_inventory
    ending_quantity qty_on_hand soh 库存 库存量 库存数量 期末库存 giacenza scorta
""")
CLOSED = _names("closed closure is_closed store_closed shop_closed 闭店 停业 chiuso chiusura")
ACTIVE = _names("""
    active is_active live is_live status item_status product_status 在售 状态 商品状态 attivo stato
""")
SCOPE = _names("applies_to scope 范围 适用范围 ambito")
REMARKS = _names("note notes comment comments remark remarks reason owner author 备注 commento")
MEASURE = _names("""
    measure measure_names metric variable values key_figure indicator scenario 指标 misura valori
""")
MEASURED = _names("value measure_values valore 值 数值 指标值")
LISTING = {
    "launch_date": _names("""
    launch_date launch launched release_date start_date 上市日期 上架日期 上架时间 data_lancio
    """),
    "end_date": _names("""
    end_date discontinued_date discontinue_date delist_date 下架日期 退市日期 data_fine
    """),
    "replaces": _names("replaces predecessor 替代 sostituisce"),
    "look_alikes": _names("look_alikes look_alike lookalikes similar_to 相似商品"),
    "season_like": _names("season_like seasonal_profile season_profile"),
    "supplied_by": _names("supplied_by"),
}

# Other words for the one price, discount or promotion, so that a plan need not spell it as the sales do.
SYNONYMS = (
    _names("""
    price unit_price sell_price selling_price sale_price sales_price lineitem_price item_price avg_price
    average_price net_price planned_price price_each 价格 单价 售价 销售单价 商品价格 prezzo prezzo_unitario
    """),
    _names("""
    discount discount_pct discount_percent discount_rate discount_depth markdown 折扣 折扣率 sconto
    sconto_pct
    """),
    _names("promo promotion on_promo on_promotion onpromotion is_promo promo_flag 促销 是否促销 promozione"),
    _names("event event_name 事件 evento"),
    (*_names("open is_open store_open 营业 aperto"), *CLOSED),
)


def _words(latin: str, chinese: str = "") -> re.Pattern[str]:
    """A pattern for whole Latin words, or Chinese ones anywhere, in a normalised name."""
    whole = rf"(?<![a-z])(?:{'|'.join(latin.split())})(?![a-z])"
    return re.compile("|".join([whole, *chinese.split()]))


UNITS_WORD = _words("units? qty quantity sold sales demand quantita qta pezzi vendut[aeio]", "销量 件数 数量")
COUNT_WORD = _words("units qty quantity sold purchased cnt volume quantita qta pezzi", "销量 件数 数量")
QUANTITY_WORD = _words("qty quantity quantita qta", "数量")
DATE_WORD = _words("dates? time timestamp week wk month data datum settimana", "日期 时间")
ITEM_WORD = _words("product item article sku prodotto articolo", "商品 产品 存货 货品")
PLANNED = _words("forecasts? fcst budget plan planned target projected previsione", "预测 预算 计划 目标")
MONEY = _words(
    "revenues? amount turnover value gmv profit margin tax vat total subtotal eur usd gbp cny rmb dollars?"
    " euros? umsatz (?:net|gross|product)_sales lineitem_discount discounts importo fatturato ricavi"
    " imponibile valore iva",
    "金额 销售额 收入 利润 客单价",
)
NOT_SOLD = _words(
    "returns? returned refund(?:s|ed)? cancell?ed stock inventory on_hand forecast budget pack cost"
    " res[io] per ml lit(?:er|re)s? gallons?",
    "退 库存 加购 下单件数",
)
RUNNING_TOTAL = _words("cumulative cum running ytd mtd to_date progressivo cumulato", "累计")
RATE = _words("rate ratio pct percent share avg average mean index conversion rating score rank", "率 均 价")
PERCENT = _words("pct percent percentage perc", "百分")
CODED = _words(
    "id code no nbr group division department dept category class subclass family format type cluster"
    " brand region city state segment supplier vendor style colou?r codice cod",
    "编码 编号 类",
)
NUMBERING = re.compile(r"_(id|code|no|nr|nbr|num|number)$")
ORDERED = _words(
    "order(?:ed)? purchased? created? creation placed sales? sold transaction invoice billing document doc"
    " reg booked registrazione ordine vendita",
    "下单 创建 销售 交易 单据",
)
AFTER_THE_SALE = _words(
    "ship(?:ped|ping|ment)? deliver(?:y|ed) due updated? modified approved fulfill?ed estimated expiry"
    " return refund paid payment completed? consegna spedizione scadenza",
    "发货 收货 审核 更新 修改 退 支付 付款 完成",
)
ENDING = _words("end ends ending ended w_?e fine", "截止 截至 结束 周末")
STARTING = _words("start starts starting beginning commencing w_?c week_of inizio", "开始 起")
_PERSON = _words(
    "customer client buyer recipient member user billing bill_to ship_to sold_to shopper cardholder"
    " e?_?mail phone telephone mobile address zip postcode postal (?:first|last|full|contact)_name surname"
    " iban ip ship(?:ping)?_(?:name|street|company|city|state|province|country) order_(?:city|state)"
    " loyalty cliente indirizzo telefono ragione_sociale partita_iva p_iva codice_fiscale cognome"
    " destinatario",
    "买家 客户 会员 用户 收货 收件 电话 手机 地址 姓名 邮箱 身份证",
)
EMAIL = r"\w@[\w-]+\.\w"
_NO_ONE = _words("counts? number_of visits traffic sessions rating segment type group class", "数$ 率")
_KINDS = {
    Kind.UPLIFT: _words("uplift lift", "提升"),
    Kind.TRAFFIC: _words(
        "(?:page_?)?views? visits? visitors? sessions? impressions? clicks? traffic footfall customers uv pv"
        " favou?rites? favou?red basket carts? wishlist visite visitatori ingressi",
        "访客 浏览 流量 客流 曝光 点击 加购 收藏",
    ),
    Kind.DISCOUNT: _words("discount markdown (?:pct|percent)_off sconto", "折扣"),
    Kind.PRICE: _words("price prezzo preis", "价格 单价 售价 促销价 活动价"),
    Kind.PROMOTION: _words(
        "(?:on)?promo(?:tion)?s? promoted deal featured? display campaign coupon offer on_sale clearance tpr "
        "activity flyer promozione offerta volantino saldi campagna",
        "促销 活动 大促 清仓",
    ),
    Kind.EVENT: _words(
        "events? holidays? festival operations? move relocation evento festivo festivita",
        "节日 假日 事件 搬仓",
    ),
    Kind.WEATHER: _words(
        "weather temp temperature rain rainfall precipitation precip snow humidity wind sunshine meteo"
        " temperatura pioggia",
        "天气 气温 温度 降水 降雨",
    ),
}
_OTHER_PRICE = _words(
    "competitors? comp rival list regular base full compare_at original rrp msrp cost purchase shipping"
    " wrap fuel oil listino acquisto",
    "竞 原价 吊牌 成本 进货",
)
_OUTCOME = _words("sales units sold qty quantity orders buy_box", "销量 件数")
_TRIMMINGS = re.compile(r"[(\[（].*?[)\]）]|^(?:sum of|somma di|求和项[:：])", re.IGNORECASE)
_KNOWN = frozenset(
    (
        *DATE,
        *START,
        *END,
        *UNITS,
        *SALES,
        *ITEM,
        *OTHER_CODE,
        *LOCATION,
        *VARIANT,
        *DESCRIPTIVE,
        *ORDER,
        *STOCK_LEVEL,
    )
)


@lru_cache(maxsize=4096)
def normalise(header: str) -> str:
    """A header in lower case, without accents, its words joined by underscores.

    >>> normalise(" Quantità "), normalise("StockCode"), normalise("商品ID"), normalise("Sconto %")
    ('quantita', 'stock_code', '商品id', 'sconto_pct')
    """
    plain = "".join(c for c in unicodedata.normalize("NFKD", header) if not unicodedata.combining(c))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).replace("%", " pct ")
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


@lru_cache(maxsize=4096)
def _squeezed(header: str) -> str:
    return normalise(header).replace("_", "")


def trimmed(header: str) -> str:
    """A header without a unit in brackets, or what a pivot table puts before a name."""
    return _TRIMMINGS.sub(" ", header).strip()


def find(headers: dict[str, str], wanted: Iterable[str]) -> list[str]:
    """Of columns and their headers, those with one of the names, in the names' order.

    Spaces and what is `trimmed` make no difference.

    >>> find({"a": "Qty (pcs)", "b": "UNITSSOLD"}, ["units_sold", "qty"])
    ['b', 'a']
    """
    spelt: dict[str, list[str]] = {}
    for text in (str, trimmed):
        for column, header in headers.items():
            spelt.setdefault(_squeezed(text(header)), []).append(column)
    return list(dict.fromkeys(c for name in wanted for c in spelt.get(_squeezed(name), ())))


def among(headers: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """`find` for columns that go by their headers."""
    return find({header: header for header in headers}, wanted)


def is_known(header: str) -> bool:
    return (
        normalise(trimmed(header)) in _KNOWN
        or normalise(header) in _KNOWN
        or kind_of(header) is not Kind.OTHER
    )


def is_label(header: str) -> bool:
    """Whether a column names or describes an item or a shop, even if its values are digits."""
    return normalise(header) in (*ITEM, *OTHER_CODE, *LOCATION, *VARIANT, *DESCRIPTIVE)


def is_row_number(header: str) -> bool:
    numbering = r"column_1|unnamed_0|index|row|(row|record)_(id|no|number)|序号|行号|riga"
    return bool(re.fullmatch(numbering, normalise(header)))


def is_personal(header: str) -> bool:
    """Whether a column says who bought.

    >>> is_personal("Billing Name"), is_personal("customers"), is_personal("支付买家数")
    (True, False, False)
    """
    name = normalise(header)
    return name in CUSTOMER or bool(_PERSON.search(name) and not _NO_ONE.search(name))


def kind_of(header: str) -> Kind:
    """The kind of driver that a name stands for. Money taken and units sold are outcomes of no special kind.

    >>> [kind_of(name).value for name in ("UnitPrice", "competitor_price", "promo_sales", "商品访客数")]
    ['price', 'other', 'other', 'traffic']
    """
    name = normalise(header)
    if name in SYNONYMS[-1]:
        return Kind.OPEN
    kind = next((kind for kind, words in _KINDS.items() if words.search(name)), Kind.OTHER)
    if kind is Kind.PRICE:
        return Kind.OTHER if _OTHER_PRICE.search(name) or re.search("total|extended|客单", name) else kind
    if kind in (Kind.DISCOUNT, Kind.PROMOTION, Kind.EVENT) and (MONEY.search(name) or _OUTCOME.search(name)):
        return Kind.OTHER
    return kind
