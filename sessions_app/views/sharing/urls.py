from django.urls import include, path

from sessions_app.views.sharing import shares, threads, verdicts

in_chat = [
    path("share/", shares.share, name="share"),
    path("shares/<int:share_id>/take-back/", shares.take_back, name="take_back_share"),
    path("v/<int:number>/threads/", threads.listed, name="threads"),
    path("v/<int:number>/verdict/", verdicts.verdict, name="verdict"),
    path("threads/<int:thread_id>/reply/", threads.reply, name="reply_to_thread"),
    path("threads/<int:thread_id>/resolve/", threads.resolve, name="resolve_thread"),
    path("threads/<int:thread_id>/reopen/", threads.reopen, name="reopen_thread"),
    path("threads/<int:thread_id>/pick/", threads.pick, name="pick_thread"),
    path("threads/<int:thread_id>/put-back/", threads.put_back, name="put_back_thread"),
    path("remarks/<int:remark_id>/delete/", threads.delete_remark, name="delete_remark"),
]

urlpatterns = [
    path("shared/", shares.listed, name="shared_chats"),
    path("chats/<uuid:chat_id>/", include(in_chat)),
]
