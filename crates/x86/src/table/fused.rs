//! Fused multiplication and addition. Each row works in place on `first`, and its third operand may be memory.
//!
//! Those named `213` multiply `first` by `second` and add the third. Those named `231` add `first` to the product of the others.

super::rows! {
    FUSED_ROWS;

    VFMADD213PS = "vfmadd213ps xmm, xmm, xmm/m", "66 0F 38 A8 /r", [VEX | TIED | ACCUMULATES];
    VFMADD213PD = "vfmadd213pd xmm, xmm, xmm/m", "66 W 0F 38 A8 /r", [VEX | TIED | ACCUMULATES];
    VFMADD213SS = "vfmadd213ss xmm, xmm, xmm/m32", "66 0F 38 A9 /r", [VEX | TIED | ACCUMULATES];
    VFMADD213SD = "vfmadd213sd xmm, xmm, xmm/m64", "66 W 0F 38 A9 /r", [VEX | TIED | ACCUMULATES];
    VFMADD231PS = "vfmadd231ps xmm, xmm, xmm/m", "66 0F 38 B8 /r", [VEX | TIED | ACCUMULATES];
    VFMADD231PD = "vfmadd231pd xmm, xmm, xmm/m", "66 W 0F 38 B8 /r", [VEX | TIED | ACCUMULATES];
    VFMADD231SS = "vfmadd231ss xmm, xmm, xmm/m32", "66 0F 38 B9 /r", [VEX | TIED | ACCUMULATES];
    VFMADD231SD = "vfmadd231sd xmm, xmm, xmm/m64", "66 W 0F 38 B9 /r", [VEX | TIED | ACCUMULATES];

    VFMSUB213PS = "vfmsub213ps xmm, xmm, xmm/m", "66 0F 38 AA /r", [VEX | TIED | ACCUMULATES];
    VFMSUB213PD = "vfmsub213pd xmm, xmm, xmm/m", "66 W 0F 38 AA /r", [VEX | TIED | ACCUMULATES];
    VFMSUB213SS = "vfmsub213ss xmm, xmm, xmm/m32", "66 0F 38 AB /r", [VEX | TIED | ACCUMULATES];
    VFMSUB213SD = "vfmsub213sd xmm, xmm, xmm/m64", "66 W 0F 38 AB /r", [VEX | TIED | ACCUMULATES];
    VFMSUB231PS = "vfmsub231ps xmm, xmm, xmm/m", "66 0F 38 BA /r", [VEX | TIED | ACCUMULATES];
    VFMSUB231PD = "vfmsub231pd xmm, xmm, xmm/m", "66 W 0F 38 BA /r", [VEX | TIED | ACCUMULATES];
    VFMSUB231SS = "vfmsub231ss xmm, xmm, xmm/m32", "66 0F 38 BB /r", [VEX | TIED | ACCUMULATES];
    VFMSUB231SD = "vfmsub231sd xmm, xmm, xmm/m64", "66 W 0F 38 BB /r", [VEX | TIED | ACCUMULATES];

    VFNMADD213PS = "vfnmadd213ps xmm, xmm, xmm/m", "66 0F 38 AC /r", [VEX | TIED | ACCUMULATES];
    VFNMADD213PD = "vfnmadd213pd xmm, xmm, xmm/m", "66 W 0F 38 AC /r", [VEX | TIED | ACCUMULATES];
    VFNMADD213SS = "vfnmadd213ss xmm, xmm, xmm/m32", "66 0F 38 AD /r", [VEX | TIED | ACCUMULATES];
    VFNMADD213SD = "vfnmadd213sd xmm, xmm, xmm/m64", "66 W 0F 38 AD /r", [VEX | TIED | ACCUMULATES];
    VFNMADD231PS = "vfnmadd231ps xmm, xmm, xmm/m", "66 0F 38 BC /r", [VEX | TIED | ACCUMULATES];
    VFNMADD231PD = "vfnmadd231pd xmm, xmm, xmm/m", "66 W 0F 38 BC /r", [VEX | TIED | ACCUMULATES];
    VFNMADD231SS = "vfnmadd231ss xmm, xmm, xmm/m32", "66 0F 38 BD /r", [VEX | TIED | ACCUMULATES];
    VFNMADD231SD = "vfnmadd231sd xmm, xmm, xmm/m64", "66 W 0F 38 BD /r", [VEX | TIED | ACCUMULATES];

    VFNMSUB213PS = "vfnmsub213ps xmm, xmm, xmm/m", "66 0F 38 AE /r", [VEX | TIED | ACCUMULATES];
    VFNMSUB213PD = "vfnmsub213pd xmm, xmm, xmm/m", "66 W 0F 38 AE /r", [VEX | TIED | ACCUMULATES];
    VFNMSUB213SS = "vfnmsub213ss xmm, xmm, xmm/m32", "66 0F 38 AF /r", [VEX | TIED | ACCUMULATES];
    VFNMSUB213SD = "vfnmsub213sd xmm, xmm, xmm/m64", "66 W 0F 38 AF /r", [VEX | TIED | ACCUMULATES];
    VFNMSUB231PS = "vfnmsub231ps xmm, xmm, xmm/m", "66 0F 38 BE /r", [VEX | TIED | ACCUMULATES];
    VFNMSUB231PD = "vfnmsub231pd xmm, xmm, xmm/m", "66 W 0F 38 BE /r", [VEX | TIED | ACCUMULATES];
    VFNMSUB231SS = "vfnmsub231ss xmm, xmm, xmm/m32", "66 0F 38 BF /r", [VEX | TIED | ACCUMULATES];
    VFNMSUB231SD = "vfnmsub231sd xmm, xmm, xmm/m64", "66 W 0F 38 BF /r", [VEX | TIED | ACCUMULATES];
}
