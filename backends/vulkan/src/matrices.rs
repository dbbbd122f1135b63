//! The shapes of cooperative matrix on offer, and the structures of two extensions that are newer than `ash`.

use std::ffi::{CStr, c_void};
use std::marker::PhantomData;

use ash::{khr, vk};
use halcyte_hal::{Features, Limits, MatrixElement, MatrixShape};

use crate::Adapter;

pub const BFLOAT16: &CStr = c"VK_KHR_shader_bfloat16";
pub const MATRIX_2: &CStr = c"VK_NV_cooperative_matrix2";

/// `VK_COMPONENT_TYPE_BFLOAT16_KHR`.
const BF16: vk::ComponentTypeKHR = vk::ComponentTypeKHR::from_raw(1_000_141_000);

macro_rules! structures {
    ($($(#[$doc:meta])* $name:ident = $tag:literal { $($field:ident: $ty:ty,)* })*) => {$(
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name<'a> {
            s_type: vk::StructureType,
            p_next: *mut c_void,
            $(pub $field: $ty,)*
            chain: PhantomData<&'a ()>,
        }

        // SAFETY: it starts as every Vulkan structure does, and the registry gives it this tag and these fields.
        unsafe impl vk::TaggedStructure for $name<'_> {
            const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw($tag);
        }

        impl Default for $name<'_> {
            fn default() -> Self {
                let s_type = <Self as vk::TaggedStructure>::STRUCTURE_TYPE;
                Self { s_type, p_next: std::ptr::null_mut(), $($field: Default::default(),)* chain: PhantomData }
            }
        }
    )*};
}

structures! {
    /// `VkPhysicalDeviceShaderBfloat16FeaturesKHR`.
    Bfloat16Features = 1_000_141_000 {
        shader_b_float16_type: vk::Bool32,
        shader_b_float16_dot_product: vk::Bool32,
        shader_b_float16_cooperative_matrix: vk::Bool32,
    }
    /// `VkPhysicalDeviceCooperativeMatrix2FeaturesNV`.
    Matrix2Features = 1_000_593_000 {
        cooperative_matrix_workgroup_scope: vk::Bool32,
        cooperative_matrix_flexible_dimensions: vk::Bool32,
        cooperative_matrix_reductions: vk::Bool32,
        cooperative_matrix_conversions: vk::Bool32,
        cooperative_matrix_per_element_operations: vk::Bool32,
        cooperative_matrix_tensor_addressing: vk::Bool32,
        cooperative_matrix_block_loads: vk::Bool32,
    }
    /// `VkCooperativeMatrixFlexibleDimensionsPropertiesNV`.
    FlexibleShape = 1_000_593_001 {
        granularity: [u32; 3],
        types: [vk::ComponentTypeKHR; 4],
        saturating_accumulation: vk::Bool32,
        scope: vk::ScopeKHR,
        workgroup_invocations: u32,
    }
    /// `VkPhysicalDeviceCooperativeMatrix2PropertiesNV`.
    Matrix2Properties = 1_000_593_002 {
        max_workgroup_size: u32,
        max_dimension: u32,
        reserved_shared_memory: u32,
    }
}

// SAFETY: the registry lists it among the structures that extend that one.
unsafe impl vk::ExtendsPhysicalDeviceProperties2 for Matrix2Properties<'_> {}

/// The shape whose A, B, C and result have these types, unless the interface has no words for it.
fn shape([m, n, k]: [u32; 3], [a, b, c, result]: [vk::ComponentTypeKHR; 4], saturates: u32) -> Option<MatrixShape> {
    use vk::ComponentTypeKHR as Type;
    let (element, bits) = match (a, c) {
        (Type::FLOAT16, Type::FLOAT16) => (MatrixElement::F16, 16),
        (Type::FLOAT16, Type::FLOAT32) => (MatrixElement::F16, 32),
        (BF16, BF16) => (MatrixElement::Bf16, 16),
        (BF16, Type::FLOAT32) => (MatrixElement::Bf16, 32),
        (Type::UINT8, Type::UINT32) => (MatrixElement::U8, 32),
        (Type::SINT8, Type::SINT32) => (MatrixElement::I8, 32),
        _ => return None,
    };
    (a == b && c == result).then(|| MatrixShape::new(m, n, k, bits).element(element).saturating(saturates == vk::TRUE))
}

impl Adapter {
    /// Fills in the shapes, and takes away the features that have none.
    pub(crate) fn describe_matrices(&self, features: &mut Features, limits: &mut Limits) {
        let offered = *features;
        let is_usable = |shape: &MatrixShape| match shape.element {
            MatrixElement::F16 => true,
            MatrixElement::Bf16 => offered.contains(Features::COOPERATIVE_MATRIX_BF16),
            _ => offered.contains(Features::SHADER_8BIT),
        };
        let fixed = if offered.contains(Features::COOPERATIVE_MATRIX) { self.fixed_shapes() } else { Vec::new() };
        if fixed.iter().any(|shape| shape.element == MatrixElement::F16) {
            for shape in fixed.into_iter().filter(is_usable) {
                match shape.element {
                    MatrixElement::F16 => limits.cooperative_matrices.push(shape),
                    MatrixElement::Bf16 => limits.bf16_matrices.push(shape),
                    _ => limits.integer_matrices.push(shape),
                }
            }
            if offered.contains(Features::COOPERATIVE_MATRIX_2) {
                let properties: Matrix2Properties<'_> = self.properties();
                limits.flexible_matrices = self.flexible_shapes(&properties).filter(is_usable).collect();
                limits.matrix_workgroup_memory = properties.reserved_shared_memory;
            }
        }
        features.set(Features::COOPERATIVE_MATRIX, !limits.cooperative_matrices.is_empty());
        features.set(Features::COOPERATIVE_MATRIX_BF16, !limits.bf16_matrices.is_empty());
        features.set(Features::COOPERATIVE_MATRIX_2, !limits.flexible_matrices.is_empty());
    }

    fn fixed_shapes(&self) -> Vec<MatrixShape> {
        let functions = khr::cooperative_matrix::Instance::new(&self.instance.0.entry, &self.instance.0.raw);
        // SAFETY: the device has the extension.
        let offered = unsafe { functions.get_physical_device_cooperative_matrix_properties(self.raw) };
        let convert = |offer: &vk::CooperativeMatrixPropertiesKHR<'_>| {
            let types = [offer.a_type, offer.b_type, offer.c_type, offer.result_type];
            shape([offer.m_size, offer.n_size, offer.k_size], types, offer.saturating_accumulation)
                .filter(|_| offer.scope == vk::ScopeKHR::SUBGROUP)
        };
        offered.unwrap_or_default().iter().filter_map(convert).collect()
    }

    fn flexible_shapes(&self, properties: &Matrix2Properties<'_>) -> impl Iterator<Item = MatrixShape> {
        type Query = unsafe extern "system" fn(vk::PhysicalDevice, *mut u32, *mut FlexibleShape<'_>) -> vk::Result;
        let (name, instance) =
            (c"vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV", &self.instance.0);
        let (mut count, mut offered) = (0, Vec::new());
        // SAFETY: the device has the extension, that is the type of its function, and the list has room for `count`.
        unsafe {
            if let Some(query) = instance.entry.get_instance_proc_addr(instance.raw.handle(), name.as_ptr()) {
                let query = std::mem::transmute::<unsafe extern "system" fn(), Query>(query);
                if query(self.raw, &mut count, std::ptr::null_mut()) == vk::Result::SUCCESS {
                    offered.resize(count as usize, FlexibleShape::default());
                    let result = query(self.raw, &mut count, offered.as_mut_ptr());
                    offered.truncate(if result == vk::Result::SUCCESS { count as usize } else { 0 });
                }
            }
        }
        offered.into_iter().filter_map(|offer| {
            let threads = match offer.scope {
                vk::ScopeKHR::SUBGROUP => None,
                vk::ScopeKHR::WORKGROUP if offer.workgroup_invocations <= properties.max_workgroup_size => {
                    Some(offer.workgroup_invocations)
                }
                _ => return None,
            };
            let shape = shape(offer.granularity, offer.types, offer.saturating_accumulation)?;
            Some(shape.workgroup_threads(threads).max_side(Some(properties.max_dimension)))
        })
    }
}
