"""Kinds of value that several sections of the configuration share."""

from typing import Annotated

from msgspec import Meta

_OCTET = r"(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"

Address = Annotated[str, Meta(pattern=rf"^({_OCTET}\.){{3}}{_OCTET}$", description="an IPv4 address")]
Network = Annotated[
    str,
    Meta(
        pattern=rf"^({_OCTET}\.){{3}}{_OCTET}(/(3[0-2]|[12]?[0-9]))?$",
        description="an IPv4 address, or a network such as 192.168.0.0/24",
    ),
]
Name = Annotated[str, Meta(min_length=1, max_length=40, description="a name of up to 40 characters")]
# The service and the commands run as different users, so ~ would be two folders.
FilePath = Annotated[str, Meta(pattern=r"^[^~]", description="a path that does not begin with ~")]
HostName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_.-]{1,253}$", description="a host name, without a port")]
