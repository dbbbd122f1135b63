//! The derive macros of Halcyte. Use them through the `halcyte` crate.

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Field, Fields, GenericParam, Result, parse_macro_input, parse_quote};

/// Makes a struct the arguments of a shader: what bind groups and push constants are elsewhere.
///
/// The struct needs named fields, each of a type that the trait `halcyte::Args` lists. The shader sees them end to end,
/// whatever Rust's own layout is, so a field that would need padding before it, or a `bool`, is a compile error.
#[proc_macro_derive(Args)]
pub fn derive_args(input: TokenStream) -> TokenStream {
    expand(parse_macro_input!(input), false).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a struct plain data, like `bytemuck::Pod`, which can be stored in buffers or be a shader's arguments.
///
/// The struct must be `#[repr(C)]` and `Copy`, with named fields that implement the trait `halcyte::Data`. Padding, a
/// `bool` or an alignment over 16 is a compile error.
#[proc_macro_derive(Data)]
pub fn derive_data(input: TokenStream) -> TokenStream {
    expand(parse_macro_input!(input), true).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(mut input: DeriveInput, data: bool) -> Result<Tokens> {
    let bound: syn::TypeParamBound = if data { parse_quote!(::halcyte::Data) } else { parse_quote!(::halcyte::Field) };
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.extend([bound.clone(), parse_quote!('static)]);
    }
    let fields = named_fields(&input)?;
    let mut tokens = implement_field(&input, &fields);
    if data {
        require_c_layout(&input)?;
        tokens.extend(implement_data(&input, &fields));
    }
    Ok(tokens)
}

fn named_fields(input: &DeriveInput) -> Result<Vec<&Field>> {
    let fields = match &input.data {
        syn::Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) if !fields.named.is_empty() => fields,
        _ => return Err(Error::new(input.ident.span(), "expected a struct with named fields, as in the shader")),
    };
    for field in &fields.named {
        if matches!(&field.ty, syn::Type::Path(ty) if ty.path.is_ident("bool")) {
            return Err(Error::new(
                field.ty.span(),
                "GPUs disagree on the size of `bool`: use `u32`, and `uint` in Slang",
            ));
        }
    }
    Ok(fields.named.iter().collect())
}

fn require_c_layout(input: &DeriveInput) -> Result<()> {
    let is_c = |attribute: &syn::Attribute| {
        let words = attribute.meta.require_list().map(|list| list.tokens.to_string()).unwrap_or_default();
        attribute.path().is_ident("repr") && words.split(',').any(|word| word.trim() == "C")
    };
    if input.attrs.iter().any(is_c) {
        Ok(())
    } else {
        Err(Error::new(input.ident.span(), "add `#[repr(C)]`, so that the fields stay in the shader's order"))
    }
}

/// Implements `Field` and `Args`. The fields lie end to end, and a gap is a compile error.
fn implement_field(input: &DeriveInput, fields: &[&Field]) -> Tokens {
    let name = &input.ident;
    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    let static_generics = input.generics.params.iter().map(|parameter| match parameter {
        GenericParam::Lifetime(_) => quote!('static),
        GenericParam::Type(syn::TypeParam { ident, .. }) | GenericParam::Const(syn::ConstParam { ident, .. }) => {
            quote!(#ident)
        }
    });
    let static_type = quote!(#name<#(#static_generics),*>);
    let members: Vec<_> = fields.iter().filter_map(|field| field.ident.as_ref()).collect();
    let names: Vec<_> = members.iter().map(|member| member.unraw().to_string()).collect();
    let types: Vec<_> =
        fields.iter().map(|Field { ty, .. }| quote_spanned!(ty.span()=> <#ty as ::halcyte::Field>)).collect();
    let gaps = names.iter().map(|field| {
        format!("`{name}.{field}` needs padding before it: reorder the fields, or add one that fills the gap")
    });
    let tail = format!("`{name}` needs padding at its end: add a field that fills the gap");
    let text = name.unraw().to_string();
    // Constants are evaluated only when used. This uses the size now, where the struct allows.
    let concrete = input.generics.params.len() == input.generics.lifetimes().count();
    let check = concrete.then(|| quote!(const _: usize = <#static_type as ::halcyte::Field>::SIZE;));

    quote! {
        #[automatically_derived]
        unsafe impl #impl_generics ::halcyte::Field for #name #type_generics #where_clause {
            const SIZE: usize = {
                let mut size = 0;
                #(
                    ::core::assert!(size % #types::ALIGN == 0, #gaps);
                    size += #types::SIZE;
                )*
                ::core::assert!(size % <Self as ::halcyte::Field>::ALIGN == 0, #tail);
                size
            };
            const ALIGN: usize = ::halcyte::__derive::max(&[#(#types::ALIGN),*]);

            fn layout() -> ::halcyte::__derive::Type {
                ::halcyte::__derive::Type::structure(#text, ::std::vec![#((#names, #types::layout())),*])
            }

            #[inline(always)]
            fn bind<__B: ::halcyte::__derive::Binder>(&self, __out: &mut [u8], __binder: &mut __B) -> ::halcyte::Result<()> {
                #(
                    let (__field, __out) = __out.split_at_mut(#types::SIZE);
                    #types::bind(&self.#members, __field, __binder)?;
                )*
                ::core::result::Result::Ok(())
            }
        }

        #[automatically_derived]
        unsafe impl #impl_generics ::halcyte::__derive::Struct for #name #type_generics #where_clause {
            type Static = #static_type;
        }

        #check
    }
}

/// Implements `Data`, given that every field is data and that Rust adds no padding.
fn implement_data(input: &DeriveInput, fields: &[&Field]) -> Tokens {
    let name = &input.ident;
    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    let checks = fields.iter().map(|Field { ty, .. }| quote_spanned!(ty.span()=> <#ty as ::halcyte::Data>::CHECK));
    let padding =
        format!("Rust pads `{name}`, and a shader would not: reorder the fields, or add one that fills the gap");
    let alignment = format!("`{name}` is aligned to more than 16 bytes");
    let check = input.generics.params.is_empty().then(|| quote!(const _: () = <#name as ::halcyte::Data>::CHECK;));
    quote! {
        #[automatically_derived]
        unsafe impl #impl_generics ::halcyte::Data for #name #type_generics #where_clause {
            const CHECK: () = {
                #(let () = #checks;)*
                ::core::assert!(::core::mem::size_of::<Self>() == <Self as ::halcyte::Field>::SIZE, #padding);
                ::core::assert!(::core::mem::align_of::<Self>() <= 16, #alignment);
            };
        }

        #check
    }
}
