"""Text of target envs."""

KHR_MATRIX = (
    "#spirv.coop_matrix_props_khr<m_size = 8, n_size = 16, k_size = 32, a_type = i8, b_type = ui8, "
    "c_type = i32, result_type = i32, acc_sat = false, scope = <Subgroup>>"
)
NV_MATRIX = (
    "#spirv.coop_matrix_props_nv<m_size = 8, n_size = 8, k_size = 8, a_type = f16, b_type = f16, "
    "c_type = f32, result_type = f32, scope = #spirv.scope<Workgroup>>"
)


def env_text(capabilities="Shader", extensions="", version="v1.3", device="", limits=""):
    vce = f"#spirv.vce<{version}, [{capabilities}], [{extensions}]>"
    parts = filter(None, [vce, device, f"#spirv.resource_limits<{limits}>"])
    return f"#spirv.target_env<{', '.join(parts)}>"


def env(version, capabilities="Shader", extensions="", limits=""):
    """Return an env that names no device, for a version such as "1.3"."""
    return env_text(capabilities, extensions, f"v{version}", limits=limits)


FULL = env_text(
    "Shader, Int64Atomics, StorageUniform16, CooperativeMatrixKHR",
    "SPV_KHR_cooperative_matrix, SPV_KHR_16bit_storage",
    "v1.5",
    "api=Vulkan, NVIDIA:DiscreteGPU:0x2204",
    "subgroup_size = 64, max_compute_shared_memory_size = 0x8000, "
    "max_compute_workgroup_invocations = 1024, max_compute_workgroup_size = [1024 : i32, 512, 64], "
    "min_subgroup_size = 8, max_subgroup_size = 64, "
    f"cooperative_matrix_properties_khr = [{KHR_MATRIX}], "
    f"cooperative_matrix_properties_nv = [{NV_MATRIX}]",
)
