import django

if django.VERSION < (6,):
    from django_tasks import task
else:
    from django.tasks import task


@task(priority=5)
def add(a, b=0):
    return (a + b,)


@task(takes_context=True)
def flaky(context, succeed_on):
    if context.attempt < succeed_on:
        raise KeyError(context.attempt)
    return context.task_result.id


@task(queue_name="shop")
async def shout(text):
    return text.upper()
