VAT_PERCENT = 20


def cents_with_vat(cents: int) -> int:
    return cents + cents * VAT_PERCENT // 100
