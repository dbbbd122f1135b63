//! Labels for tools, and the messages of the validation layer.

use std::ffi::{CStr, c_void};

use ash::vk;
use halcyte_hal::Validation;

/// A label as a C string, on the stack. NUL is shown as its control picture, and a long label is cut short.
pub struct Label([u8; 256]);

impl Label {
    pub fn new(text: &str) -> Self {
        let mut bytes = [0; 256];
        let mut len = 0;
        for character in text.chars().map(|character| if character == '\0' { '␀' } else { character }) {
            if len + character.len_utf8() >= bytes.len() {
                break;
            }
            len += character.encode_utf8(&mut bytes[len..]).len();
        }
        Self(bytes)
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.0).unwrap_or_default()
    }
}

/// A messenger that reports to `validation`, which must outlive it.
pub fn messenger_info(validation: &Validation) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
    use vk::{DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type};
    vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::ERROR | Severity::WARNING)
        .message_type(Type::GENERAL | Type::VALIDATION | Type::PERFORMANCE)
        .pfn_user_callback(Some(receive))
        .user_data(std::ptr::from_ref(validation).cast_mut().cast())
}

unsafe extern "system" fn receive(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    kind: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    validation: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: Vulkan passes valid data, and the pointer that `messenger_info` was given.
    let (id, text, validation) = unsafe {
        let (id, text) = ((*data).message_id_name_as_c_str(), (*data).message_as_c_str());
        (id.unwrap_or_default(), text.unwrap_or_default(), &*validation.cast::<Validation>())
    };
    let message = format!("{}: {}", id.to_string_lossy(), text.to_string_lossy());
    // The loader's remarks on drivers and layers, and advice on speed, are not about misuse.
    if !kind.contains(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION) || id == c"Loader Message" {
        log::debug!("{message}");
        return vk::FALSE;
    }
    let is_error = severity.contains(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR);
    log::log!(if is_error { log::Level::Error } else { log::Level::Warn }, "{message}");
    validation.report(message);
    vk::FALSE
}

#[cfg(test)]
mod tests {
    use super::Label;

    #[test]
    fn a_label_keeps_the_text_after_a_nul_and_is_cut_between_characters() {
        assert_eq!(Label::new("a\0b").as_c_str().to_str(), Ok("a␀b"));
        assert_eq!(Label::new(&"é".repeat(10_000)).as_c_str().to_str(), Ok("é".repeat(127).as_str()));
    }
}
