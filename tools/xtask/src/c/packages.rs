//! The files for pkg-config and CMake. Each finds the prefix from its own place, so none holds a path of this machine.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What a program that links a static library needs besides.
const SYSTEM: &[&str] = if cfg!(windows) {
    &["-lntdll", "-luserenv", "-lws2_32", "-ldbghelp", "-lbcrypt", "-ladvapi32"]
} else if cfg!(target_vendor = "apple") {
    &["-framework Metal", "-framework QuartzCore", "-framework Foundation", "-framework CoreGraphics", "-lobjc"]
} else {
    &["-lm", "-ldl", "-lpthread"]
};

pub struct Library {
    name: &'static str,
    pkg_config: &'static str,
    cmake: &'static str,
    description: &'static str,
}

pub const LIBRARIES: [Library; 2] = [
    Library { name: "halcyte_c", pkg_config: "halcyte", cmake: "halcyte", description: "The Halcyte GPU library" },
    Library {
        name: "halcyte_webgpu",
        pkg_config: "halcyte-webgpu",
        cmake: "webgpu",
        description: "webgpu.h on Halcyte",
    },
];

impl Library {
    fn shared(&self) -> String {
        format!("{}/{DLL_PREFIX}{}{DLL_SUFFIX}", if cfg!(windows) { "bin" } else { "lib" }, self.name)
    }

    fn archive(&self) -> String {
        if cfg!(target_env = "msvc") { format!("lib/{}.lib", self.name) } else { format!("lib/lib{}.a", self.name) }
    }

    /// What stands for the shared library when linking on Windows.
    fn import(&self) -> Option<String> {
        let (start, end) = if cfg!(target_env = "msvc") { ("", "lib") } else { ("lib", "a") };
        cfg!(windows).then(|| format!("lib/{start}{}.dll.{end}", self.name))
    }

    /// Its files, by their places in the prefix.
    pub fn files(&self) -> Vec<String> {
        [self.shared(), self.archive()].into_iter().chain(self.import()).collect()
    }

    fn pkg_config(&self) -> [(String, String); 2] {
        let file = |suffix: &str, libs: String| {
            let Self { pkg_config, description, .. } = self;
            let text = format!(
                "prefix=${{pcfiledir}}/../..\nlibdir=${{prefix}}/lib\nincludedir=${{prefix}}/include\n\n\
                 Name: {pkg_config}{suffix}\nDescription: {description}\nVersion: {VERSION}\n\
                 Cflags: -I${{includedir}}\nLibs: {libs}\n"
            );
            (format!("lib/pkgconfig/{pkg_config}{suffix}.pc"), text)
        };
        let (system, suffix) = (SYSTEM.join(" "), if cfg!(target_env = "msvc") { ".dll" } else { "" });
        [
            file("", format!("-L${{libdir}} -l{}{suffix}\nLibs.private: {system}", self.name)),
            // With `-l` a linker takes the shared library, whatever `--static` says.
            file("-static", format!("${{prefix}}/{} {system}", self.archive())),
        ]
    }

    fn cmake(&self) -> String {
        let target = |suffix: &str, kind: &str, file: String, more: String| {
            let name = format!("Halcyte::{}{suffix}", self.cmake);
            format!(
                "if(NOT TARGET {name})\n  add_library({name} {kind} IMPORTED)\n  set_target_properties({name} PROPERTIES\n    \
                 IMPORTED_LOCATION \"${{_halcyte_prefix}}/{file}\"\n    \
                 INTERFACE_INCLUDE_DIRECTORIES \"${{_halcyte_prefix}}/include\"\n    {more})\nendif()\n"
            )
        };
        let linking = match self.import() {
            Some(file) => format!("IMPORTED_IMPLIB \"${{_halcyte_prefix}}/{file}\""),
            None if cfg!(target_vendor = "apple") => {
                format!("IMPORTED_SONAME \"@rpath/{DLL_PREFIX}{}{DLL_SUFFIX}\"", self.name)
            }
            None => "IMPORTED_NO_SONAME TRUE".into(),
        };
        let system: Vec<_> = SYSTEM.iter().map(|flag| flag.trim_start_matches("-l")).collect();
        target("", "SHARED", self.shared(), linking)
            + &target("_static", "STATIC", self.archive(), format!("INTERFACE_LINK_LIBRARIES \"{}\"", system.join(";")))
    }
}

/// Each file's place in the prefix, and its text.
pub fn files() -> Vec<(String, String)> {
    let config = format!(
        "get_filename_component(_halcyte_prefix \"${{CMAKE_CURRENT_LIST_DIR}}/../../..\" ABSOLUTE)\n{}unset(_halcyte_prefix)\n",
        LIBRARIES.each_ref().map(Library::cmake).concat()
    );
    // The ABI only grows, so this release serves a program that asks for any earlier one.
    let version = format!(
        "set(PACKAGE_VERSION {VERSION})\n\
         if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)\n  set(PACKAGE_VERSION_COMPATIBLE TRUE)\nendif()\n\
         if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)\n  set(PACKAGE_VERSION_EXACT TRUE)\nendif()\n"
    );
    let cmake = [("Config", config), ("ConfigVersion", version)];
    let cmake = cmake.map(|(name, text)| (format!("lib/cmake/Halcyte/Halcyte{name}.cmake"), text));
    LIBRARIES.iter().flat_map(Library::pkg_config).chain(cmake).collect()
}
