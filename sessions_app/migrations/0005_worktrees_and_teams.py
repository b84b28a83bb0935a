import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import review_app.fields
import review_app.models.columns


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("review_app", "0004_worktrees_and_teams"),
        ("sessions_app", "0004_keep_arguments_once"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AgentConversation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("command", review_app.fields.FreeText()),
                ("folder", review_app.fields.FreeText()),
                ("name", review_app.fields.FreeText(help_text="The agent's id for it.")),
                ("told_through", models.PositiveIntegerField(help_text="The number of that entry.")),
                (
                    "is_fork",
                    models.BooleanField(
                        default=False, help_text="Oda had it copied, and nothing has been added to it since."
                    ),
                ),
                (
                    "cost",
                    models.FloatField(
                        default=0, help_text="The total that the agent last reported for it, in US dollars."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AgentMenu",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("command", review_app.fields.FreeText()),
                ("offer", review_app.fields.JSONText(default=dict)),
                (
                    "picks",
                    review_app.fields.JSONText(
                        default=dict, help_text="The value for each setting that the next turn must have, by its id."
                    ),
                ),
                (
                    "heard",
                    models.DateTimeField(default=django.utils.timezone.now, help_text="When the agent made the offer."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AttachmentPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", review_app.fields.FreeText()),
                ("picture", models.BinaryField(default=b"")),
                ("media_type", models.CharField(blank=True, help_text="Of the picture.", max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("group", models.UUIDField(help_text="The same for all the attempts at one prompt.")),
                ("number", models.PositiveSmallIntegerField()),
                (
                    "check_command",
                    review_app.fields.FreeText(
                        blank=True, help_text="The workspace's check command, as it last ran here."
                    ),
                ),
                ("check_started", models.DateTimeField(null=True)),
                (
                    "check_seq",
                    models.PositiveIntegerField(default=0, help_text="The chat's newest entry at that time."),
                ),
                ("check_running", models.BooleanField(default=False)),
                ("check_exit_code", models.IntegerField(help_text="Empty if it did not run to its end.", null=True)),
                ("check_output", review_app.fields.FreeText(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time", models.DateTimeField(auto_now_add=True, verbose_name="time (UTC)")),
                ("actor", models.CharField(max_length=150, verbose_name="who")),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("shared", "Shared a chat"),
                            ("unshared", "Stopped sharing a chat"),
                            ("granted", "Granted a folder"),
                            ("took-back", "Took a folder back"),
                            ("added", "Added an account"),
                            ("invited", "Made an invitation link"),
                            ("changed", "Changed an account"),
                            ("unlocked", "Lifted a lockout"),
                            ("linked", "Linked single sign-on"),
                            ("unlinked", "Unlinked single sign-on"),
                        ],
                        max_length=20,
                    ),
                ),
                ("person", models.CharField(max_length=150, verbose_name="for whom")),
                ("detail", review_app.fields.FreeText(blank=True)),
            ],
            options={
                "verbose_name": "access log entry",
                "verbose_name_plural": "access log",
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", models.CharField(max_length=500)),
                ("subject", models.CharField(max_length=255)),
            ],
            options={
                "verbose_name_plural": "identities",
            },
        ),
        migrations.CreateModel(
            name="McpCredential",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("encrypted_secret", models.TextField(blank=True, editable=False)),
                ("kind", models.CharField(max_length=40)),
                ("key", models.CharField(max_length=128)),
                ("expires", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "workspace_path",
                    models.CharField(blank=True, help_text="Empty for all workspaces.", max_length=1024),
                ),
                ("text", review_app.fields.FreeText()),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name_plural": "memories",
            },
        ),
        migrations.CreateModel(
            name="MergeBase",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", review_app.models.columns.PathField(help_text="From the top of the repository.")),
                ("mode", models.PositiveIntegerField(help_text="As in `st_mode`, and 0 for no file.")),
                ("compressed", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="ModelLimits",
            fields=[
                (
                    "fingerprint",
                    models.CharField(
                        help_text="Stands for the model and its server.",
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("window", models.PositiveIntegerField(blank=True, null=True)),
                ("refused", models.JSONField(default=list, help_text="The features that it does not take.")),
                ("learned", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name_plural": "model limits",
            },
        ),
        migrations.CreateModel(
            name="Remark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", review_app.fields.FreeText()),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Removal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("folder", review_app.models.columns.PathField(help_text="Holds the files that were not committed.")),
                (
                    "names",
                    review_app.fields.JSONText(
                        default=list, help_text="Those files, and the ones that had been deleted."
                    ),
                ),
                (
                    "branch",
                    review_app.fields.FreeText(
                        blank=True, help_text="What was checked out. Empty for a detached HEAD."
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="ScheduledRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("starting", "Starting"),
                            ("running", "Running"),
                            ("quiet", "No changes"),
                            ("changed", "Made changes"),
                            ("blocked", "Needed approval"),
                            ("stopped", "Stopped"),
                            ("failed", "Failed"),
                        ],
                        default="starting",
                        max_length=10,
                    ),
                ),
                (
                    "summary",
                    review_app.fields.FreeText(
                        blank=True, help_text="What it changed, why it failed, or else the start of its answer."
                    ),
                ),
                ("in_inbox", models.BooleanField(default=False)),
                (
                    "look_again",
                    models.DateTimeField(
                        db_index=True,
                        help_text="When to see whether it can be ended or cleared away. Empty once it is.",
                        null=True,
                    ),
                ),
                ("started", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ScheduledTask",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("workspace_path", models.CharField(max_length=1024)),
                ("prompt", review_app.fields.FreeText()),
                ("cron_line", models.CharField(max_length=200)),
                ("zone", models.CharField(max_length=64)),
                ("model_key", models.CharField(max_length=20)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("read-only", "Read Only"),
                            ("workspace-write", "Workspace Write"),
                            ("danger-full-access", "Full access"),
                            ("auto-review", "Auto review"),
                        ],
                        default="workspace-write",
                        max_length=20,
                    ),
                ),
                (
                    "in_worktree",
                    models.BooleanField(default=True, help_text="Otherwise runs work in the workspace's own folder."),
                ),
                ("next_run", models.DateTimeField(db_index=True, help_text="Empty while it is paused.", null=True)),
                ("paused_because", review_app.fields.FreeText(blank=True, help_text="Empty if its owner paused it.")),
                (
                    "failures",
                    models.PositiveIntegerField(default=0, help_text="How many of its latest runs failed, in a row."),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="SeenZone",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("name", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "asked",
                    models.DateTimeField(help_text="Set while the owner waits for this person's verdict.", null=True),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Thread",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "first_seq",
                    models.PositiveIntegerField(help_text="That of the first turn in the review where it began."),
                ),
                ("last_seq", models.PositiveIntegerField(help_text="That of the last.")),
                ("file_key", models.CharField(max_length=32)),
                ("path", review_app.fields.FreeText(help_text="The file's name as the review shows it.")),
                ("side", models.CharField(choices=[("old", "Old"), ("new", "New")], max_length=3)),
                ("content", review_app.models.columns.StateField(help_text="The file whose lines these are.")),
                ("first_line", models.PositiveIntegerField()),
                ("last_line", models.PositiveIntegerField()),
                ("quote", review_app.fields.FreeText(blank=True)),
                ("resolved_by", models.CharField(blank=True, max_length=150)),
                (
                    "picked_text",
                    review_app.fields.FreeText(
                        blank=True, help_text="What it said when the owner last picked it for the agent."
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("approves", models.BooleanField(help_text="Otherwise it asks for changes.")),
                ("note", review_app.fields.FreeText(blank=True)),
                ("version_number", models.PositiveIntegerField()),
                (
                    "files",
                    review_app.fields.JSONText(
                        default=dict, help_text="A mark for each changed file as the reviewer could see it, by name."
                    ),
                ),
                ("given", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Worktree",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("root", review_app.models.columns.PathField()),
                (
                    "subfolder",
                    review_app.fields.FreeText(
                        blank=True, help_text="Where the workspace lies in its repository, if not at the top."
                    ),
                ),
                ("branch", review_app.fields.FreeText()),
                (
                    "base_branch",
                    review_app.fields.FreeText(
                        blank=True, help_text="The branch that it started from. Empty for a detached HEAD."
                    ),
                ),
                ("base_commit", models.CharField(max_length=64)),
                (
                    "start_tree",
                    models.CharField(help_text="Its files at the start, with the work carried into it.", max_length=64),
                ),
                (
                    "is_set_up",
                    models.BooleanField(default=False, help_text="The workspace's set-up command has had its turn."),
                ),
                (
                    "changed_files",
                    models.PositiveIntegerField(default=0, help_text="Since the start, as last measured."),
                ),
                ("added", models.PositiveIntegerField(default=0)),
                ("removed", models.PositiveIntegerField(default=0)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "removed_at",
                    models.DateTimeField(blank=True, help_text="Set when Oda takes its folder away.", null=True),
                ),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="read",
            name="one_read_a_file",
        ),
        migrations.AddField(
            model_name="account",
            name="instructions",
            field=models.TextField(blank=True, help_text="What the user wants the agent to heed in all their chats."),
        ),
        migrations.AddField(
            model_name="account",
            name="link_round",
            field=models.PositiveIntegerField(
                default=0,
                editable=False,
                help_text="Rises to end the invitations and sign-in links that were handed out.",
            ),
        ),
        migrations.AddField(
            model_name="account",
            name="undoes_commands",
            field=models.BooleanField(default=False, editable=False, help_text="The last choice in a restore."),
        ),
        migrations.AddField(
            model_name="approval",
            name="heard",
            field=models.BooleanField(
                default=False, help_text="The runner has the answer. Until then the step has not run."
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="offered",
            field=review_app.fields.JSONText(
                default=list, help_text="What Always allow would add. Read it through `rules`."
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="options",
            field=review_app.fields.JSONText(
                default=list, help_text="Another agent's own answers. `replies` gets the id of the chosen one."
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="replies",
            field=review_app.fields.JSONText(
                default=list, help_text="For a card of questions: the list of answers to each."
            ),
        ),
        migrations.AddField(
            model_name="attachment",
            name="is_partial",
            field=models.BooleanField(default=False, help_text="The model gets less than the file holds."),
        ),
        migrations.AddField(
            model_name="attachment",
            name="summary",
            field=review_app.fields.FreeText(
                blank=True, default="", help_text="What the model gets of it. Empty for a whole picture."
            ),
        ),
        migrations.AddField(
            model_name="dailyusage",
            name="cost",
            field=models.FloatField(
                db_default=0, default=0, help_text="In US dollars, for requests whose price is known."
            ),
        ),
        migrations.AddField(
            model_name="dailyusage",
            name="folder_bytes",
            field=models.PositiveBigIntegerField(help_text="The same for the account's own folders.", null=True),
        ),
        migrations.AddField(
            model_name="dailyusage",
            name="store_bytes",
            field=models.PositiveBigIntegerField(help_text="What Oda stored, when it was last measured.", null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="failed",
            field=models.BooleanField(default=False, help_text="It could not do its work, and its outcome says why."),
        ),
        migrations.AddField(
            model_name="job",
            name="mode",
            field=models.CharField(
                blank=True, help_text="What a command runs under. A helper has none.", max_length=20
            ),
        ),
        migrations.AddField(
            model_name="queuedmessage",
            name="being_edited",
            field=models.BooleanField(default=False, help_text="It waits until the edit is saved or cancelled."),
        ),
        migrations.AddField(
            model_name="queuedmessage",
            name="comments",
            field=review_app.fields.JSONText(default=list, help_text="The line comments that go with it."),
        ),
        migrations.AddField(
            model_name="read",
            name="seq",
            field=models.PositiveIntegerField(
                default=2147483646, help_text="That of its turn, which places it on a path."
            ),
        ),
        migrations.AddField(
            model_name="read",
            name="unseen",
            field=review_app.fields.JSONText(
                default=list, help_text="The first and last line of each stretch that the model was not shown."
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="effort",
            field=models.CharField(
                blank=True,
                choices=[("", "Default"), ("off", "Off"), ("low", "Low"), ("medium", "Medium"), ("high", "High")],
                default="",
                max_length=10,
                verbose_name="reasoning effort",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="first_look",
            field=review_app.fields.JSONText(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="first_memories",
            field=review_app.fields.JSONText(
                editable=False, help_text="The notes in its instructions, by id. Null until its first turn.", null=True
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="former_workspace",
            field=models.CharField(
                blank=True,
                help_text="The path of a workspace that was taken away, until it is given back.",
                max_length=1024,
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="mode_after_plan",
            field=models.CharField(
                blank=True,
                choices=[
                    ("read-only", "Read Only"),
                    ("workspace-write", "Workspace Write"),
                    ("danger-full-access", "Full access"),
                    ("auto-review", "Auto review"),
                ],
                help_text="Set while it is planning: what an approved plan gives back.",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="title_is_provisional",
            field=models.BooleanField(default=False, help_text="The model has yet to name the chat."),
        ),
        migrations.AddField(
            model_name="session",
            name="usage_between_turns",
            field=review_app.fields.JSONText(
                default=dict,
                editable=False,
                help_text="What requests outside any turn have used, such as the one for its title.",
            ),
        ),
        migrations.AddField(
            model_name="step",
            name="changed_files",
            field=review_app.fields.JSONText(default=dict),
        ),
        migrations.AddField(
            model_name="step",
            name="copied_from",
            field=models.BigIntegerField(
                blank=True, help_text="In a branch, the id that recordings know it by.", null=True
            ),
        ),
        migrations.AddField(
            model_name="step",
            name="job",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="steps",
                to="sessions_app.job",
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="waiting_since",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="Orders the turns that are not yet claimed."
            ),
        ),
        migrations.AddField(
            model_name="workspace",
            name="allowed",
            field=review_app.fields.JSONText(
                default=list, help_text="What is always allowed here. Read it through `rules`."
            ),
        ),
        migrations.AddField(
            model_name="workspace",
            name="check_command",
            field=review_app.fields.FreeText(
                blank=True, help_text="Tells whether an attempt works, such as by running its tests."
            ),
        ),
        migrations.AddField(
            model_name="workspace",
            name="records_commands",
            field=models.BooleanField(default=False, help_text="Commands' edits are recorded outside git too."),
        ),
        migrations.AddField(
            model_name="workspace",
            name="setup_command",
            field=review_app.fields.FreeText(blank=True, help_text="Makes a new checkout ready to run."),
        ),
        migrations.AddField(
            model_name="workspace",
            name="trusts_agent_config",
            field=models.BooleanField(default=False, help_text="Other agents may load their config from it."),
        ),
        migrations.AddField(
            model_name="workspace",
            name="variables",
            field=review_app.fields.JSONText(
                default=dict,
                help_text="For commands, by name: an encrypted value, or null to pass on the one that Oda has.",
            ),
        ),
        migrations.AlterField(
            model_name="approval",
            name="answer",
            field=models.CharField(
                blank=True,
                choices=[("allow", "Allow"), ("always", "Always"), ("reject", "Reject"), ("cancel", "Cancel")],
                db_index=True,
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="turn",
            name="kind",
            field=models.CharField(
                choices=[("prompt", "Prompt"), ("reminder", "Reminder"), ("compaction", "Compaction"), ("job", "Job")],
                default="prompt",
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(condition=models.Q(("reported", False)), fields=["ended"], name="unreported_jobs"),
        ),
        migrations.AddIndex(
            model_name="read",
            index=models.Index(fields=["version", "path_digest"], name="reads_of_a_file"),
        ),
        migrations.AddField(
            model_name="agentconversation",
            name="chat",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="agent_conversations",
                to="sessions_app.session",
            ),
        ),
        migrations.AddField(
            model_name="agentmenu",
            name="chat",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="agent_menus",
                to="sessions_app.session",
            ),
        ),
        migrations.AddField(
            model_name="attachmentpart",
            name="attachment",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="sessions_app.attachment"
            ),
        ),
        migrations.AddField(
            model_name="attempt",
            name="chat",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="attempt", to="sessions_app.session"
            ),
        ),
        migrations.AddField(
            model_name="identity",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="identities", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="mcpcredential",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="mcpcredential",
            name="server",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="credentials", to="sessions_app.mcpserver"
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="chat",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="sessions_app.session",
            ),
        ),
        migrations.AddField(
            model_name="memory",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="memories", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="mergebase",
            name="file",
            field=models.ForeignKey(
                help_text="Empty if nothing had to be written.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="review_app.restoredfile",
            ),
        ),
        migrations.AddField(
            model_name="mergebase",
            name="restore",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="review_app.restore"
            ),
        ),
        migrations.AddField(
            model_name="remark",
            name="author",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="removal",
            name="workspace",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="sessions_app.workspace"
            ),
        ),
        migrations.AddField(
            model_name="scheduledrun",
            name="chat",
            field=models.OneToOneField(
                help_text="Empty if it could not start.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="scheduled_run",
                to="sessions_app.session",
            ),
        ),
        migrations.AddField(
            model_name="scheduledrun",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="scheduled_runs", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="scheduledtask",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="scheduled_tasks", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="scheduledrun",
            name="task",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="runs",
                to="sessions_app.scheduledtask",
            ),
        ),
        migrations.AddField(
            model_name="share",
            name="chat",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="shares", to="sessions_app.session"
            ),
        ),
        migrations.AddField(
            model_name="share",
            name="person",
            field=models.ForeignKey(
                help_text="Empty for every account.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="thread",
            name="chat",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="threads", to="sessions_app.session"
            ),
        ),
        migrations.AddField(
            model_name="thread",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sessions_app.version"
            ),
        ),
        migrations.AddField(
            model_name="remark",
            name="thread",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="remarks", to="sessions_app.thread"
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="chat",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="verdicts", to="sessions_app.session"
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="reviewer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="worktree",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="worktrees", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="removal",
            name="worktree",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="removals", to="sessions_app.worktree"
            ),
        ),
        migrations.AddField(
            model_name="mergebase",
            name="worktree",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="merge_bases", to="sessions_app.worktree"
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="worktree",
            field=models.ForeignKey(
                blank=True,
                help_text="Empty for the folder itself.",
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="chats",
                to="sessions_app.worktree",
            ),
        ),
        migrations.AddConstraint(
            model_name="agentmenu",
            constraint=models.UniqueConstraint(fields=("chat", "command"), name="one_menu_an_agent"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("group", "number"), name="one_attempt_a_number"),
        ),
        migrations.AddConstraint(
            model_name="identity",
            constraint=models.UniqueConstraint(fields=("issuer", "subject"), name="one_user_an_identity"),
        ),
        migrations.AddConstraint(
            model_name="identity",
            constraint=models.UniqueConstraint(fields=("issuer", "user"), name="one_identity_an_issuer"),
        ),
        migrations.AddConstraint(
            model_name="mcpcredential",
            constraint=models.UniqueConstraint(fields=("server", "owner", "key"), name="one_credential_a_key"),
        ),
        migrations.AddIndex(
            model_name="scheduledrun",
            index=models.Index(condition=models.Q(("in_inbox", True)), fields=["owner"], name="runs_in_the_inbox"),
        ),
        migrations.AddConstraint(
            model_name="scheduledrun",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended", None)), fields=("task",), name="one_run_at_a_time"
            ),
        ),
        migrations.AddConstraint(
            model_name="share",
            constraint=models.UniqueConstraint(fields=("chat", "person"), name="one_share_a_person"),
        ),
        migrations.AddConstraint(
            model_name="share",
            constraint=models.UniqueConstraint(
                condition=models.Q(("person", None)), fields=("chat",), name="one_share_with_everyone"
            ),
        ),
        migrations.AddConstraint(
            model_name="verdict",
            constraint=models.UniqueConstraint(fields=("chat", "reviewer"), name="one_verdict_a_reviewer"),
        ),
    ]
