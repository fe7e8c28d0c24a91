"""The process behind drivers.py: launches kernels through the C runtime, with no C compile.

python -m tests.support.driver_process API REQUEST_FD REPLY_FD
"""

import ctypes
import sys
from ctypes import (
    POINTER,
    byref,
    c_char_p,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from multiprocessing.connection import Connection

from gpuspv.abi.ral import LAUNCH_KEY
from gpuspv.abi.tables import Api, ArgumentKind
from gpuspv.build.runtime_library import load_runtime

MODULES_PER_CONTEXT = 200
KEY = LAUNCH_KEY.encode()

C_TYPES = {
    ArgumentKind.BOOL: ctypes.c_bool,
    ArgumentKind.INT8: ctypes.c_int8,
    ArgumentKind.INT16: ctypes.c_int16,
    ArgumentKind.INT32: c_int32,
    ArgumentKind.INT64: c_int64,
    ArgumentKind.INDEX: c_int64,
    ArgumentKind.FLOAT: ctypes.c_float,
    ArgumentKind.DOUBLE: ctypes.c_double,
}


def struct(*types):
    """The structs of gpuspv_glue.h, whose members are only ever given in order."""
    fields = [(f"member{position}", each) for position, each in enumerate(types)]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


Argument = struct(*[c_uint32] * 5, POINTER(c_int64))
Param = struct(*[c_uint32] * 9)
Constant = struct(c_uint32, c_uint32, c_uint64)
Table = struct(c_size_t, POINTER(c_uint32))
Kernel = struct(c_char_p, c_uint32, POINTER(Argument))
Entry = struct(
    *(c_uint32 * 3, c_uint32, c_uint32, c_uint64, c_uint32, POINTER(Param)),
    *(c_uint64, c_uint32, c_uint32, c_uint32 * 2, c_uint32, POINTER(c_char_p)),
    *(POINTER(ctypes.c_char), c_char_p, c_uint32, POINTER(Constant), ctypes.c_void_p),
)
Variant = struct(
    *(c_char_p, c_uint32, c_size_t, POINTER(c_uint32), c_uint32, POINTER(c_char_p)),
    *(POINTER(Entry), c_uint32, POINTER(Table)),
)
Module = struct(c_char_p, c_uint32, POINTER(Kernel), c_uint32, POINTER(Variant), c_char_p, c_char_p)


def array(element, items):
    return (element * len(items))(*items)


def counted(element, items):
    return len(items), array(element, items)


def c_kernel(kernel):
    arguments = [Argument(*each[:-1], array(c_int64, each.layout)) for each in kernel.arguments]
    return Kernel(kernel.name.encode(), *counted(Argument, arguments))


def c_words(data):
    return len(data) // 4, (c_uint32 * (len(data) // 4)).from_buffer_copy(data)


def c_entry(entry):
    copy = entry.specialized and ctypes.pointer(c_entry(entry.specialized))
    return Entry(
        *entry[:4],
        *counted(Param, entry.params),
        *entry[5:9],
        *counted(c_char_p, entry.messages),
        ctypes.cast(copy, POINTER(ctypes.c_char)),
        entry.entry_point and entry.entry_point.encode(),
        *counted(Constant, entry.constants),
    )


def c_variant(variant):
    return Variant(
        variant.target.encode(),
        variant.api,
        *c_words(variant.binary),
        *counted(c_char_p, [need.encode() for need in variant.needs]),
        array(Entry, [c_entry(entry) for entry in variant.entries]),
        *counted(Table, [Table(*c_words(data)) for data in variant.tables]),
    )


def c_module(table):
    kernels = counted(Kernel, [c_kernel(kernel) for kernel in table.kernels])
    variants = counted(Variant, [c_variant(variant) for variant in table.variants])
    return Module(table.name.encode(), *kernels, *variants, b"tests", b"")


def pointers(values):
    return array(c_void_p, [ctypes.addressof(value) for value in values])


class StatusError(Exception):
    pass


class Session:
    def __init__(self, api):
        self.library = load_runtime()
        self.api = Api[api.upper()]
        self.context = c_void_p()
        self.modules = {}  # The runtime knows a module by its address, so each must stay alive.

    def check(self, status):
        if status != 0:
            raise StatusError(self.library.gpuspv_error(self.context).decode(errors="replace"))

    def call(self, name, *arguments):
        self.check(self.library[f"gpuspv_{name}"](self.context, *arguments))

    def close(self):
        self.library.gpuspv_close(self.context)
        self.context = c_void_p()
        self.modules.clear()

    def upload(self, data):
        buffer = c_void_p()
        self.call("alloc", c_size_t(len(data)), byref(buffer))
        self.call("write", buffer, c_size_t(0), data, c_size_t(len(data)))
        return buffer

    def download(self, buffer, size):
        data = ctypes.create_string_buffer(size)
        self.call("read", buffer, c_size_t(0), data, c_size_t(size))
        self.call("free", buffer)
        return data.raw

    def buffer_at(self, place, buffers, views):
        """A place is None, a buffer's position, or that with the offset and size of a view."""
        if not isinstance(place, tuple):
            return c_void_p() if place is None else buffers[place]
        position, *extent = place
        views.append(c_void_p())
        self.call("view", buffers[position], *map(c_size_t, extent), byref(views[-1]))
        return views[-1]

    def run(self, table, contents, values, grid, block, shared_bytes):
        """Launch a table's only kernel, and return the contents of the buffers afterwards.

        A value is a list of lanes, or for a memref its buffer's place and then its extents.
        """
        if len(self.modules) >= MODULES_PER_CONTEXT:
            self.close()
        if not self.context:
            self.check(self.library.gpuspv_open(self.api, byref(self.context)))
        if table not in self.modules:
            self.modules[table] = c_module(table)
        [kernel] = table.kernels
        buffers = [self.upload(data) for data in contents]
        slots, views = [], []
        for argument, value in zip(kernel.arguments, values, strict=True):
            if argument.layout:
                buffer = self.buffer_at(value[0], buffers, views)
                slots += [buffer, buffer, *map(c_int64, value[1:])]
            else:
                slots.append(array(C_TYPES[argument.kind], value))
        args = [self.context, ctypes.pointer(self.modules[table]), c_char_p(kernel.name.encode())]
        args += [*map(c_int64, (*grid, *block)), c_int32(shared_bytes), c_int32(0)]
        args.append(ctypes.pointer(pointers(slots)))
        self.library.disc_ral_call(self.context, KEY, pointers(args))
        self.call("ral_status")
        for view in views:
            self.call("free", view)
        self.call("wait")
        return list(map(self.download, buffers, map(len, contents)))


def serve(api, requests, replies):
    session = Session(api)
    while True:
        try:
            request = requests.recv()
        except EOFError:
            return
        try:
            reply = session.run(*request)
        except StatusError as failure:
            reply = str(failure)
            session.close()
        ctypes.CDLL(None).fflush(None)
        replies.send(reply)


if __name__ == "__main__":
    serve(sys.argv[1], Connection(int(sys.argv[2])), Connection(int(sys.argv[3])))
