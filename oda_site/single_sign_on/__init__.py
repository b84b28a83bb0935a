"""Single sign-on by OpenID Connect. It is imported only when ODA_OIDC_ISSUER is set.

django-allauth speaks the protocol. Which account a person gets is decided by `actions.setup.identities`.
"""
