from django.urls import path

from sessions_app.views.mcp import servers, sign_in

urlpatterns = [
    path("new/", servers.edit, name="mcp_server"),
    path("new/test/", servers.try_connection, name="test_mcp_server"),
    path("paste/", servers.paste, name="paste_mcp_servers"),
    path("<int:server_id>/", servers.edit, name="mcp_server"),
    path("<int:server_id>/test/", servers.try_connection, name="test_mcp_server"),
    path("<int:server_id>/delete/", servers.delete, name="delete_mcp_server"),
    path("<int:server_id>/sign-in/", sign_in.start, name="mcp_sign_in"),
    path("<int:server_id>/sign-in/<slug:issuer>/", sign_in.finish, name="mcp_signed_in"),
    path("<int:server_id>/sign-out/", sign_in.sign_out, name="mcp_sign_out"),
]
