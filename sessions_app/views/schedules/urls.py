from django.urls import include, path

from sessions_app.views.schedules import editing, tasks

in_task = [
    path("", tasks.detail, name="scheduled_task"),
    path("edit/", editing.edit, name="edit_task"),
    path("run/", tasks.run_now, name="run_task"),
    path("pause/", tasks.pause, name="pause_task"),
    path("resume/", tasks.resume, name="resume_task"),
    path("delete/", tasks.delete, name="delete_task"),
]

urlpatterns = [
    path("inbox/", tasks.show_inbox, name="inbox"),
    path("inbox/runs/<int:run_id>/dismiss/", tasks.dismiss, name="dismiss_run"),
    path("schedules/", tasks.listed, name="scheduled_tasks"),
    path("schedules/new/", editing.new, name="new_task"),
    path("schedules/times/", editing.times, name="task_times"),
    path("schedules/<int:task_id>/", include(in_task)),
]
