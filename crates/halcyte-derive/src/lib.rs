//! The derive macros of Halcyte. Use them through the `halcyte` crate.

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DeriveInput, Error, Field, Fields, GenericParam, Result, parse_macro_input, parse_quote};

/// Makes a struct the arguments of a shader: what bind groups and push constants are elsewhere.
///
/// The struct needs named fields, each of a type that the trait `halcyte::Args` lists. Rust's own layout of it
/// does not matter.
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
        if let Some(field) =
            fields.iter().find(|field| matches!(&field.ty, syn::Type::Path(ty) if ty.path.is_ident("bool")))
        {
            return Err(Error::new(field.ty.span(), "a `bool` in a buffer has four bytes: use `u32`"));
        }
        tokens.extend(implement_data(&input, &fields));
    }
    Ok(tokens)
}

fn named_fields(input: &DeriveInput) -> Result<Vec<&Field>> {
    let fields = match &input.data {
        syn::Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) if !fields.named.is_empty() => fields,
        _ => return Err(Error::new(input.ident.span(), "expected a struct with named fields, as in the shader")),
    };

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

/// Implements `Field` and `Args`. The fields lie as in C.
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
    let text = name.unraw().to_string();

    quote! {
        #[automatically_derived]
        unsafe impl #impl_generics ::halcyte::Field for #name #type_generics #where_clause {
            const SIZE: usize = {
                let mut size = 0_usize;
                #(size = size.next_multiple_of(#types::ALIGN) + #types::SIZE;)*
                size.next_multiple_of(<Self as ::halcyte::Field>::ALIGN)
            };
            const ALIGN: usize = ::halcyte::__derive::max(&[#(#types::ALIGN),*]);

            fn layout() -> ::halcyte::__derive::Type {
                ::halcyte::__derive::Type::structure(#text, ::std::vec![#((#names, #types::layout())),*])
            }

            #[inline(always)]
            fn bind<__B: ::halcyte::__derive::Binder>(&self, __out: &mut [u8], __binder: &mut __B) -> ::halcyte::Result<()> {
                let __end = 0_usize;
                #(
                    let __start = __end.next_multiple_of(#types::ALIGN);
                    let __end = __start + #types::SIZE;
                    #types::bind(&self.#members, &mut __out[__start..__end], __binder)?;
                )*
                ::core::result::Result::Ok(())
            }
        }

        #[automatically_derived]
        unsafe impl #impl_generics ::halcyte::__derive::Struct for #name #type_generics #where_clause {
            type Static = #static_type;
        }
    }
}

/// Implements `Data`, given that every field is data and that Rust adds no padding.
fn implement_data(input: &DeriveInput, fields: &[&Field]) -> Tokens {
    let name = &input.ident;
    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    let checks = fields.iter().map(|Field { ty, .. }| quote_spanned!(ty.span()=> <#ty as ::halcyte::Data>::CHECK));
    let sizes = fields.iter().map(|Field { ty, .. }| quote!(::core::mem::size_of::<#ty>()));
    let padding = format!("`{name}` has padding: reorder the fields, or add one that fills the gap");
    let alignment = format!("`{name}` is aligned to more than 16 bytes");
    let check = input.generics.params.is_empty().then(|| quote!(const _: () = <#name as ::halcyte::Data>::CHECK;));
    quote! {
        #[automatically_derived]
        unsafe impl #impl_generics ::halcyte::Data for #name #type_generics #where_clause {
            const CHECK: () = {
                #(let () = #checks;)*
                ::core::assert!(::core::mem::size_of::<Self>() == 0 #(+ #sizes)*, #padding);
                ::core::assert!(::core::mem::size_of::<Self>() == <Self as ::halcyte::Field>::SIZE, #padding);
                ::core::assert!(::core::mem::align_of::<Self>() <= 16, #alignment);
            };
        }

        #check
    }
}
