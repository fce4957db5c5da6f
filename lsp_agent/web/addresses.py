"""Which addresses are the public internet's. Pure."""

from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

# These hold an IPv4 address in their last bits.
_TRANSLATED = (IPv6Network("64:ff9b::/96"), IPv6Network("::/96"))


def is_public(text: str) -> bool:
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address):
        if any(address in network for network in _TRANSLATED):
            address = IPv4Address(int(address) & 0xFFFFFFFF)
        elif address.is_site_local or address in IPv6Network("64:ff9b:1::/48"):
            return False
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast
