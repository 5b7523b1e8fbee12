"""A convolutional layer in C. Only the pooled values are stored."""

from fastmlp.export.c.code import Code, c_type, math_suffix
from fastmlp.export.networks import Convolution

LAYER = """\
for (long place = 0; place < {height.pooled} * {width.pooled}; place++) {{
    {type} *z = {outputs} + place * {filters};
    for (long k = 0; k < {height.pool} * {width.pool}; k++) {{
        const long top = (place / {width.pooled} * {height.pool} + k / {width.pool}) * {height.stride} - {above};
        const long left = (place % {width.pooled} * {width.pool} + k % {width.pool}) * {width.stride} - {beside};
        for (long j = 0; j < {filters}; j++) {sums}[j] = 0;
        for (long tap = 0; tap < {height.size} * {width.size}; tap++) {{
            const long row = top + tap / {width.size};
            const long column = left + tap % {width.size};
            if (row < 0 || row >= {height.length} || column < 0 || column >= {width.length}) continue;
            for (long i = 0; i < {channels}; i++) {{
                const {type} a = {inputs}[(row * {width.length} + column) * {channels} + i];
                const {type} *w = {weights} + (tap * {channels} + i) * {filters};
                if (a != 0) for (long j = 0; j < {filters}; j++) {sums}[j] += a * w[j];
            }}
        }}
        for (long j = 0; j < {filters}; j++) if (k == 0 || {sums}[j] > z[j]) z[j] = {sums}[j];
    }}
    for (long j = 0; j < {filters}; j++) z[j] = z[j]{factor} + {shifts}[j];{softmax}
}}"""
SOFTMAX = """
    {type} highest = z[0];
    {type} total = 0;
    for (long j = 0; j < {filters}; j++) if (z[j] > highest) highest = z[j];
    for (long j = 0; j < {filters}; j++) z[j] = exp{f}(z[j] - highest);
    for (long j = 0; j < {filters}; j++) total += z[j];
    for (long j = 0; j < {filters}; j++) z[j] /= total;"""


def conv(code: Code, detail: Convolution, inputs: str, outputs: str) -> None:
    layer = detail.layer
    dtype = detail.weights.dtype
    softmax = SOFTMAX.format(type=c_type(dtype), filters=layer.channels, f=math_suffix(dtype))
    statement = LAYER.format(
        type=c_type(dtype),
        inputs=inputs,
        outputs=outputs,
        sums=code.array(dtype, layer.channels),
        height=layer.height,
        width=layer.width,
        above=layer.height.before,
        beside=layer.width.before,
        channels=layer.input_channels,
        filters=layer.channels,
        weights=code.table(detail.weights.transpose(1, 2, 3, 0), "weights"),
        factor="" if detail.factors is None else f" * {code.table(detail.factors, 'factors')}[j]",
        shifts=code.table(detail.shifts, "biases"),
        softmax=softmax if detail.softmax else "",
    )
    code.statements.append(statement)
